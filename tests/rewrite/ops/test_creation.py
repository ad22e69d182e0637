from tests.support.op_cases import REAL, check, generated


@generated
def test_full_like(draw):
    dtype = draw.choice([*REAL, "bool", "undefined"])
    check("full_like", draw.tensor(draw.shape()), draw.choice([-2.5, 0, 3]), dtype=dtype)


@generated
def test_full_with_tensor(draw):
    value = draw.tensor(draw.choice([[], [1]]))
    check("full_with_tensor", value, tuple(draw.shape()), dtype=draw.choice(REAL))


@generated
def test_empty(draw):
    shape = (*draw.shape(), 0)  # Paddle's contents are arbitrary, so there are none
    check("empty", shape, dtype=draw.choice(REAL))
    check("empty_like", draw.tensor(shape), dtype=draw.choice(REAL))


@generated
def test_arange(draw):
    dtype = draw.choice(REAL)
    step = draw.choice([-2, 1, 3, 1.5] if "int" in dtype else [2, 0.1, -0.7])
    check("arange", draw.randint(-5, 5), draw.randint(-9, 9), step, dtype=dtype)


@generated
def test_arange_counts_in_the_dtype_of_its_result(draw):
    start, step = draw.randint(-9, 9) / 10, draw.choice([0.1, 0.3, 0.7])
    check("arange", start, round(start + step * draw.randint(1, 30), 2), step, dtype="float32")


@generated
def test_range_v2(draw):
    dtype, start = draw.choice(REAL), draw.randint(-5, 5)
    step = draw.choice([-2, 1, 3] if "int" in dtype else [0.5, 0.1, -0.7])
    check("range_v2", start, start + step * draw.randint(0, 9), step, dtype=dtype, exact=False)


@generated
def test_linspace(draw):
    ends = draw.uniform(-9, 9), draw.uniform(-9, 9)
    check("linspace", *ends, draw.randint(1, 9), dtype=draw.choice(REAL))


@generated
def test_eye(draw):
    check("eye", draw.randint(0, 4), draw.randint(-1, 4), dtype=draw.choice(REAL))


@generated
def test_sequence_mask(draw):
    lengths, longest = draw.indices(draw.shape(1, empty=False), 1, 5), draw.choice([-1, 3, 6])
    dtype = draw.choice([*REAL, "bool"])
    check("sequence_mask", lengths, longest, out_dtype=dtype, exact=longest > 0)


@generated
def test_full_batch_size_like(draw):
    x = draw.tensor((draw.choice([0, 1, 4]), 3))
    attrs = {"input_dim_idx": draw.choice([0, 1]), "output_dim_idx": 0, "shape": [-1, 3]}
    dtype = draw.choice(["float32", "float64", "int64"])
    check("full_batch_size_like", x, value=draw.choice([-2.5, 1.0]), dtype=dtype, **attrs)
