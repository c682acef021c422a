"""Find the healthcare providers worth investigating.

    import claimsift

    results = claimsift.run("data", out="results")
    print(results.leads)

The command line mirrors the names in `__init__.pyi`. Each is imported when first used, for a quick start.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
