"""The input shapes that PaddleX's `inference.yml` says a model runs at."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from passes.tuning.sizes import fitting
from rewrite import Program
from rewrite.errors import FormatError, failing_to
from rewrite.ir import Shape

_MOST_BYTES = 1 << 22
_MOST_PARSED = 1 << 16  # characters; YAML is read at some 200 kB a second
# It may list 20,000 characters, and says nothing of sizes.
_POST_PROCESS = re.compile(r"^PostProcess:.*\n(?:(?:[ -].*)?\n)*", re.MULTILINE)
_SIZE_KEYS = ("image_shape", "target_size", "size")


def configured_shapes(program: Program, source: Path) -> dict[str, Shape]:
    """The shapes in the `inference.yml` beside `source` that fit the program; none without one.

    The file lists the least, the usual and the greatest shape of each input for TensorRT. Where it
    does not, the last size that its preprocessing gives the image is taken.
    """
    path = source.with_name("inference.yml")
    if not path.is_file():
        return {}
    config = _read(path)
    shapes: dict[str, Shape] = {}
    steps = _at(config, "PreProcess", "transform_ops") or _at(config, "Preprocess")
    for size in _image_sizes(steps):
        shapes |= fitting(program, dict.fromkeys(program.inputs, (1, 3, *size)))
    ranges = _at(config, "Hpi", "backend_configs", "paddle_infer", "trt_dynamic_shapes")
    for name in program.inputs:
        listed = _at(ranges, name)
        if isinstance(listed, list) and len(listed) == 3:
            shapes |= fitting(program, {name: _sizes(listed[1])})
    return shapes


def _read(path: Path) -> Any:
    import yaml  # it takes time to import, and many models have no such file

    with failing_to("read it", path), path.open(encoding="utf-8", errors="replace") as file:
        text = _POST_PROCESS.sub("", file.read(_MOST_BYTES) + "\n")
    if len(text) > _MOST_PARSED:
        raise FormatError("it is too long to be a model's configuration", path)
    try:
        return yaml.load(text, yaml.BaseLoader)  # it makes only strings, lists and dicts
    except (yaml.YAMLError, RecursionError) as error:
        problem = getattr(error, "problem", None) or " ".join(str(error).split())
        raise FormatError(f"it is not valid YAML: {problem}", path) from None


def _at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _sizes(data: Any) -> Shape:
    """The positive numbers of a list, or nothing if it holds anything else."""
    is_sound = isinstance(data, list) and all(
        isinstance(text, str) and re.fullmatch("[1-9][0-9]{0,5}", text) for text in data
    )
    return tuple(map(int, data)) if is_sound else ()


def _image_sizes(steps: Any) -> Iterator[Shape]:
    """The height and width after each step that sets them."""
    for step in steps if isinstance(steps, list) else ():
        if not isinstance(step, dict):
            continue
        for options in (step, *step.values()):  # `{type: Resize, ...}` or `{Resize: {...}}`
            for key in _SIZE_KEYS:
                written = _at(options, key)
                size = _sizes([written] * 2 if isinstance(written, str) else written)[-2:]
                if len(size) == 2:
                    # Classifiers write the width first.
                    yield size[::-1] if "ResizeImage" in step else size
