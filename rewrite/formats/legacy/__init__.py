"""Legacy programs (`.pdmodel`, `__model__`), which are translated to PIR as they are loaded."""

from typing import TYPE_CHECKING

from rewrite.lazy import lazy_names

if TYPE_CHECKING:
    from rewrite.formats.legacy.translation import LegacyOp, Untranslatable, translates

__all__ = ["LegacyOp", "Untranslatable", "translates"]

__getattr__, __dir__ = lazy_names(__name__, dict.fromkeys(__all__, f"{__name__}.translation"))
