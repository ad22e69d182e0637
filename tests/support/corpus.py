"""The corpus that may lie beside the checkout. Tests that read it skip where it is absent."""

from pathlib import Path

import numpy as np
import pytest

CORPUS = Path(__file__).resolve().parents[3] / "shared" / "corpus"

needs_corpus = pytest.mark.skipif(
    not CORPUS.is_dir(), reason="the corpus is not beside the checkout"
)


def cases(*groups):
    """Parameters for `parametrize`: the folder of each case in these groups."""
    found = sorted(p.parent for group in groups for p in CORPUS.glob(f"{group}/*/inference.json"))
    absent = [pytest.param(None, id="absent", marks=needs_corpus)]
    return [pytest.param(folder, id=folder.name) for folder in found] or absent


def input_sets(folder, outputs="expected"):
    """Yield each set of feeds of a case, with the outputs that Paddle gave."""
    for path in sorted(folder.glob("inputs*.npz")):
        stored = np.load(path.with_name(path.name.replace("inputs", outputs)))
        yield dict(np.load(path)), [stored[str(i)] for i in range(len(stored))]
