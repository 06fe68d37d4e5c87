import pkgutil
from importlib import import_module

import pytest

import benchmarks


@pytest.mark.parametrize("name", [m.name for m in pkgutil.iter_modules(benchmarks.__path__)])
def test_a_benchmark_imports_only_names_that_exist(name):
    """No other test runs the benchmarks, so a rename would break them unnoticed."""
    import_module(f"benchmarks.{name}")
