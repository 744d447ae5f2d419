import sys
from importlib import import_module
from pathlib import Path

import pytest

MODULE_SOURCE = "from painbench.toolkit.compiling import kernel\n@kernel\ndef double(x): return 2 * x\n"


def call_reimported_kernel():
    """Return the kernel's result and its number of cache hits."""
    double = import_module("doubling").double
    result = double(21)
    del sys.modules["doubling"]
    return result, sum(double.stats.cache_hits.values())


@pytest.mark.parametrize("file_pattern", ["*.nbi", "*.nbc"])
def test_kernel_with_corrupt_cache_is_recompiled_and_cached(file_pattern, monkeypatch):
    Path("doubling.py").write_text(MODULE_SOURCE)
    monkeypatch.syspath_prepend(Path.cwd())
    assert call_reimported_kernel() == (42, 0)
    assert call_reimported_kernel() == (42, 1)
    (cache_file,) = Path().rglob(file_pattern)
    cache_file.write_bytes(cache_file.read_bytes()[:20])
    assert call_reimported_kernel() == (42, 0)
    assert call_reimported_kernel() == (42, 1)
