from rewrite import Builder, parse
from rewrite.analysis import Memory
from tests.support.regions import branch, find, loop, text, value


def shared(program, label):
    return {alias.label for alias in Memory.of(program).aliases(value(program, label))}


def test_a_view_is_a_copy_and_an_in_place_result_is_not():
    program = parse(text("%t = sin(%x); %v = transpose(%t, perm=[1,0]); %u = relu_(%t); fetch(%v)"))
    assert shared(program, "t") == {"t", "u"}
    assert list(Memory.of(program).writers(value(program, "u"))) == find(program, "relu_")
    assert not Memory.of(program).is_written(value(program, "v"))


def test_regions_share_what_they_hand_on():
    body = branch("%b", "%p", "%c = cos(%a); yield(%c)", "yield(%a)")
    program = parse(text("%s = sin(%x)", loop("%y", "%s", "%a", body, "%b"), "fetch(%y)"))
    assert shared(program, "s") == {"s", "a", "b", "c", "y"}
    assert Memory.of(program).loop_freeing(value(program, "s")) is find(program, "while")[0]


def test_a_loop_writes_its_condition():
    program = parse(text("%s = sin(%x)", loop("%y", "%s", "%a", "", "%a"), "fetch(%y)"))
    assert list(Memory.of(program).writers(value(program, "go"))) == find(program, "while")
    assert shared(program, "go") == {"go", "again"}


def test_a_later_write_in_a_loop_comes_before_the_next_read():
    body = "%b = add(%a, %t); %u = relu_(%t)"
    program = parse(
        text("%s = sin(%x); %t = cos(%x)", loop("%y", "%s", "%a", body, "%b"), "fetch(%y)")
    )
    t, b, a = (value(program, label) for label in "tbs")
    assert Memory.of(program).writer_between(t, t.op, b.op) is find(program, "relu_")[0]
    assert Memory.of(program).writer_between(t, a.op, t.op) is None


def test_it_follows_edits():
    program = parse(text("%t = sin(%x); fetch(%t)"))
    memory, t = Memory.of(program), value(program, "t")
    write = Builder(program, program.fetches[0]).relu_(t).op
    assert memory.is_written(t)
    program.erase(write)
    assert not memory.is_written(t)
    assert not memory.has_writers
