"""Keeping Python's cycle collector out of work on whole programs."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 2_000


@contextmanager
def paused_collector(*, age: bool = False) -> Iterator[None]:
    """Pause the collector, whose sweeps over a large live graph cost more than the work itself.

    With `age`, many new objects go straight to the oldest generation, unswept. That suits work that
    edits a program: they live as long as the program, which the collector has counted already.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if age and gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():
                gc.freeze()
                gc.unfreeze()
            gc.enable()
