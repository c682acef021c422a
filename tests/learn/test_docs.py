import re
from pathlib import Path


def test_the_manuals_examples_run():
    page = (Path(__file__).parents[2] / "docs" / "learn.md").read_text(encoding="utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert names["result"]["g_mean"] > 0.8
    assert names["aucs"].min() > 0.9
