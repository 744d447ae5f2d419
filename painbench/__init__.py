"""A benchmark harness for automatic pain recognition that makes the split part of the result.

The names exported here, ``painbench.toolkit`` and ``painbench.testing`` are the public API. Each name is imported on
first use, so that a plugin can describe itself without loading NumPy or pandas.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
