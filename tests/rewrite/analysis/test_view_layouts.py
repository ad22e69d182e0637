"""The arithmetic of layouts, against numpy on real arrays."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

from rewrite.analysis.views.layout import Layout

SHAPE = (4, 3, 6)
BUFFER = Layout.contiguous(SHAPE, 8)
NUMBERED = np.arange(72).reshape(SHAPE)


@st.composite
def views(draw):
    """A layout, and the same view of an array of element numbers."""
    layout, array = BUFFER, NUMBERED
    if draw(st.booleans()):
        shape = draw(st.sampled_from([(72,), (8, 9), (2, 6, 6), (9, 2, 4)]))
        layout, array = layout.reshaped(shape), array.reshape(shape)
    for axis, size in enumerate(array.shape):
        part = draw(st.one_of(st.just(slice(None)), st.slices(size)))
        layout, array = layout.cut(axis, part), array[(slice(None),) * axis + (part,)]
    perm = draw(st.permutations(range(array.ndim)))
    return layout.with_axes(layout.axes[i] for i in perm), array.transpose(perm)


@settings(max_examples=150)
@given(views(), views())
def test_overlap_is_exact_and_covering_is_sound(first, second):
    mine, theirs = set(first[1].flat), set(second[1].flat)
    assert first[0].overlaps(second[0]) is bool(mine & theirs)
    if theirs and first[0].covers(second[0], BUFFER):
        assert mine >= theirs


@settings(max_examples=100)
@given(views())
def test_the_box_holds_every_element(view):
    layout, array = view
    if array.size:
        box = layout.box(BUFFER)[:0:-1]
        for (first, last), index in zip(box, np.unravel_index(array, SHAPE), strict=True):
            assert first <= index.min() and index.max() <= last


@settings(max_examples=150)
@given(views(), array_shapes(max_dims=3, max_side=4))
def test_a_reshape_is_a_view_exactly_when_numpys_is(view, leading):
    layout, array = view
    shape, left = [], array.size
    for size in leading:
        if left % size == 0:
            shape.append(size)
            left //= size
    if array.size:
        expected, got = array.reshape(*shape, left), layout.reshaped((*shape, left))
        assert (got is not None) == np.shares_memory(expected, array)
        if got is not None:
            strides = zip(expected.shape, expected.strides, strict=True)
            assert [axis[:2] for axis in got.steps] == [pair for pair in strides if pair[0] != 1]
