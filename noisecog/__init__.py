"""A pure-JAX batch engine for models of noise in cognition.

>>> import noisecog
>>> trials = noisecog.simulate("cbf", agents=20)
>>> noisecog.fit("cbf", trials).participants  # doctest: +SKIP
"""

import lazy_loader

__version__ = "0.4.0"

# The names in __init__.pyi load on first use, so that `noisecog --help` does not wait for JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
