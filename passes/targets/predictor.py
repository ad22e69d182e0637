"""What `paddle.inference` 3.3 gets wrong, with oneDNN or without."""

from rewrite.patterns import Fault

FAULTS: tuple[Fault, ...] = ()
