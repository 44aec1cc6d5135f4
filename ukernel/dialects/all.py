"""Importing this module registers every dialect."""

import pkgutil
from importlib import import_module

from ukernel import dialects

for _module in pkgutil.walk_packages(dialects.__path__, f"{dialects.__name__}."):
    import_module(_module.name)
