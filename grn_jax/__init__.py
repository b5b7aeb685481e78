"""Gene regulatory networks from expression time courses, with link probabilities.

The names load on first use, so that the command starts without importing JAX.
"""

import lazy_loader

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
