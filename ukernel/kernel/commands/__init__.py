"""The commands, by subject. Importing this package registers those of every file in it."""

import pkgutil
from importlib import import_module

# %help lists the commands of these files in this order, and then those of any other.
_FIRST = ("cells", "programs", "settings", "experiments", "exercises", "reference")

for _name in (*_FIRST, *(module.name for module in pkgutil.iter_modules(__path__))):
    import_module(f"{__name__}.{_name}")
