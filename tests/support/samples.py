"""A small program with a bit of everything, for the tests of the file formats."""

import json

import rewrite
from rewrite.formats import parse
from rewrite.formats.pir.writer import write_program

SAMPLE = """
    %w = parameter(name="权重") : f32[4,3]
    %b = parameter(name="b", values=[0.5, -1, 2]) : f32[3] !stop
    %x = data(name="x é") : f32[-1,4]
    %go = data(name="go") : bool[]
    %product = matmul(%x, %w) @{struct_name="/Linear/"} !grad
    %sum = add(%product, %b)
    %y = if(%go) {
        %leaky = leaky_relu(%sum, negative_slope=0.1)
        yield(%leaky)
    } else {
        %clipped = clip(%sum, min=-inf, max=1e15)
        yield(%clipped)
    }
    %z = while(%go, %y) {
        ^(%carried)
        %half = scale(%carried, scale=0.5)
        %stop = logical_not(%go)
        yield(%stop, %half)
    }
    %twice = concat([%z, %z], axis=1)
    %left, %right = split_with_num(%twice, num=2, axis=1)
    %flat = reshape(%left, shape=[-1])
    %normal = layer_norm(%right, _, %b, begin_norm_axis=1)
    fetch(%flat, %normal)
"""


def save_sample(folder):
    """Save the sample in a folder, and return the paths of its two files."""
    rewrite.save(parse(SAMPLE), folder / "inference.json")
    return folder / "inference.json", folder / "inference.pdiparams"


def json_of(program):
    return "".join(write_program(program))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def nodes(data):
    """Yield the container and the key of everything in a JSON document."""
    for key in range(len(data)) if isinstance(data, list) else list(data):
        yield data, key
        if isinstance(data[key], list | dict):
            yield from nodes(data[key])


def edit_json(path, edit):
    """Call `edit` with the document and a function that finds the first op of a name."""
    document = json.loads(path.read_bytes())
    edit(document, lambda name: next(d for d, k in nodes(document) if k == "#" and d[k] == name))
    path.write_text(json.dumps(document))
