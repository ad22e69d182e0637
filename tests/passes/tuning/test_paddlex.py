import pytest

import passes
import rewrite
from passes.tuning.paddlex import configured_shapes

RANGES = """\
Hpi:
  backend_configs:
    paddle_infer:
      trt_dynamic_shapes: &id001
        x:
        - [1, 3, 32, 32]
        - - 2
          - 3
          - 96
          - 128
        - [8, 3, 999, 999]
    tensorrt:
      dynamic_shapes: *id001
"""
STEPS = "PreProcess:\n  transform_ops:\n  - DecodeImage: null\n"
LINE = f"{STEPS}  - RecResizeImg: {{image_shape: [3, 48, 200]}}\n"
CHARACTERS = "PostProcess:\n  character_dict:\n  - =\n  - \x7f\n" + "  - 字\n" * 20_000


@pytest.fixture
def source(tmp_path):
    b = rewrite.Builder()
    b.output(b.relu(b.input("x", [-1, 3, -1, -1], "float32")))
    rewrite.save(b.program, tmp_path / "inference.json")
    return tmp_path / "inference.json"


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        (RANGES, (2, 3, 96, 128)),
        pytest.param(RANGES + CHARACTERS + LINE, (2, 3, 96, 128), id="all"),
        pytest.param(CHARACTERS + LINE, (1, 3, 48, 200), id="after-characters"),
        (RANGES.replace("- 3\n", "- 5\n") + LINE, (1, 3, 48, 200)),
        (f"{STEPS}  - ResizeImage: {{size: [160, 80]}}", (1, 3, 80, 160)),
        (f"{STEPS}  - ResizeImage: {{size: 256}}\n  - CropImage: {{size: 224}}", (1, 3, 224, 224)),
        ("Preprocess:\n- {type: Resize, target_size: [800, 608]}", (1, 3, 800, 608)),
        (RANGES.replace("96", "-1"), None),
        ("Hpi: !!python/name:os.getcwd ''", None),
        ("", None),
    ],
)
def test_the_usual_shape_is_read(source, text, shape):
    source.with_suffix(".yml").write_text(text, "utf-8")
    assert configured_shapes(rewrite.load(source), source).get("x") == shape


@pytest.mark.parametrize("text", ["a: [", "- " * 2000, "a: b\n" * 20_000], ids=len)
def test_a_bad_file_is_only_warned_of(source, text):
    source.with_suffix(".yml").write_text(text)
    report = passes.optimize_file(source, source.with_name("out.json"))
    assert ["inference.yml" in text for _, text in report.warnings] == [True]
