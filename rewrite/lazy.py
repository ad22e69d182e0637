"""Names of a package that are imported on first use."""

import pkgutil
import sys
from collections.abc import Callable, Mapping


def lazy_names(
    package: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """Return a package's `__getattr__` and `__dir__`. A home is `module`, or `module:its_name`."""

    def get(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        home = homes[name]
        return pkgutil.resolve_name(home if ":" in home else f"{home}:{name}")

    return get, lambda: sorted({*vars(sys.modules[package]), *homes})
