"""scikit-learn estimators, samplers and thresholds for a rare class, on any table.

`__init__.pyi` lists the public names. Each is imported when it is first used, because the libraries behind
them take seconds to load.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
