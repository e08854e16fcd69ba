"""One module for each command family. Each module here runs as a test of the same name."""

from importlib import import_module
from pkgutil import iter_modules


def families():
    names = [module.name for module in iter_modules(__path__)]
    return {name: import_module(f"{__name__}.{name}") for name in names}
