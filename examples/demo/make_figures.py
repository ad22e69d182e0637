"""Save the small programs that `make pictures` draws, into the folder given."""

import sys
from pathlib import Path

import rewrite

PROGRAMS = {
    # Two convolutions side by side, each with its batch norm, and a swish that is spelled out.
    "block": """
        %w3 = parameter(name="w3") : f32[16,8,3,3]
        %w1 = parameter(name="w1") : f32[16,8,1,1]
        %m3 = parameter(name="m3") : f32[16]
        %m1 = parameter(name="m1") : f32[16]
        %v3 = parameter(name="v3", values=0.5) : f32[16]
        %v1 = parameter(name="v1", values=2) : f32[16]
        %image = data(name="image") : f32[1,8,56,56]
        %wide = conv2d(%image, %w3, paddings=[1,1])
        %left = batch_norm(%wide, %m3, %v3)
        %narrow = conv2d(%image, %w1)
        %right = batch_norm(%narrow, %m1, %v1)
        %sum = add(%left, %right)
        %gate = sigmoid(%sum)
        %y = multiply(%sum, %gate)
        fetch(%y, name="features")
    """,
    "loop": """
        %x = data(name="x") : f32[3]
        %limit = data(name="limit") : f32[]
        %go = full(value=1) : bool[]
        %grown = while(%go, %x) {
            ^(%old)
            %new = scale(%old, scale=2)
            %total = sum(%new)
            %again = less_than(%total, %limit)
            yield(%again, %new)
        }
        fetch(%grown, name="grown")
    """,
    "hazard": """
        %x = data(name="x") : f32[3,4]
        %view = transpose(%x, perm=[1,0])
        %clipped = relu_(%x)
        %y = matmul(%view, %clipped)
        fetch(%y, name="y")
    """,
    "miss": """
        %x = data(name="x") : f32[3,4]
        %turned = transpose(%x, perm=[1,0])
        %clipped = relu_(%x)
        %y = transpose(%turned, perm=[1,0])
        fetch(%y, name="y")
    """,
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in PROGRAMS.items():
        rewrite.save(rewrite.parse(text), folder / f"{name}.json")
