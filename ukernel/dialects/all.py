"""Importing this module registers every dialect."""

import pkgutil
from importlib import import_module

from ukernel import dialects

for _module in pkgutil.iter_modules(dialects.__path__):
    import_module(f"{dialects.__name__}.{_module.name}")
