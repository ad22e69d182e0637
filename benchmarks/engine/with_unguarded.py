"""Our engine for a target without faults, so that no rewrite passes the guard against them."""

import functools

import with_pirw

from rewrite.pipeline import Target

prepare = functools.partial(with_pirw.prepare, target=Target("faultless", "It has no faults.", ()))
