"""Every benchmark script imports, with its own folder on the path as when it is run."""

import runpy
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"
OF_THE_EXTRA = {"gensim", "matplotlib", "nas_bench_graph", "syne_tune", "xgboost"}


@pytest.mark.parametrize("script", sorted(str(path.relative_to(FOLDER)) for path in FOLDER.rglob("*.py")))
def test_it_imports(script, monkeypatch):
    monkeypatch.syspath_prepend((FOLDER / script).parent)
    before = set(sys.modules)
    try:
        names = runpy.run_path(str(FOLDER / script))
    except ModuleNotFoundError as error:
        if error.name not in OF_THE_EXTRA:
            raise
        pytest.skip(f"{error.name} is in the extra benchmarks")
    finally:  # Several folders have modules of one name.
        for name in set(sys.modules) - before:
            if (getattr(sys.modules[name], "__file__", None) or "").startswith(str(FOLDER)):
                del sys.modules[name]
    assert names["__doc__"]
