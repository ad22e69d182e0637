"""A case for each legacy op, which the executor or numpy is to judge."""

from tests.support.legacy_cases import detection, layers, quantization, resizing, tensors  # noqa: F401
from tests.support.legacy_cases.common import BY_EXECUTOR, BY_NUMPY, REFUSED  # noqa: F401
