"""Short spellings of branches and loops, for programs in the text form."""

from rewrite.ir import Names

INPUTS = """
    %x = data(name="x") : f32[2,3]
    %p = data(name="p") : bool[1]
    %q = data(name="q") : bool[1]
    %n = data(name="n") : i64[1]
"""


def text(*lines):
    """A program on the inputs %x, %p, %q and %n. A semicolon ends a line too."""
    return INPUTS + "\n".join(lines).replace("; ", "\n")


def branch(results, condition, if_true, if_false):
    head = f"{results} = " if results else ""
    return f"{head}if({condition}) {{; {if_true}; }} else {{; {if_false}; }}"


def loop(results, inits, arguments, body, nexts, *, tag="", first=None):
    """A loop of %n iterations, with the counter %i. `tag` keeps two loops' names apart."""
    zero, go, i = f"%zero{tag}", f"%go{tag}", f"%i{tag}"
    return "; ".join(
        [
            f"{zero} = full(value=0.0) : i64[1]",
            *([] if first else [f"{go} = less_than({zero}, %n)"]),
            f"%count{tag}, {results} = while({first or go}, {zero}, {inits}) {{",
            f"^({i}, {arguments})",
            body,
            f"%next{tag} = scale({i}, scale=1.0, bias=1.0)",
            f"%again{tag} = less_than(%next{tag}, %n)",
            f"yield(%again{tag}, %next{tag}, {nexts})",
            "}",
        ]
    )


def names(block):
    """The short names of a block's own ops."""
    return [op.short_name for op in block.ops]


def find(program, name):
    return [op for op in program.walk() if op.short_name == name]


def value(program, label):
    """The value that the text calls %label."""
    return Names(program).find(f"%{label}")
