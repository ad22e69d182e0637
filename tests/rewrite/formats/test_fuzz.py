"""Seeded damage: each reader gives our own error, or a program that prints and saves faithfully."""

import copy
import json
import os
import random
import re

import rewrite
from rewrite.errors import FormatError
from rewrite.formats import format_op, format_program, parse
from rewrite.formats.pir.reader import read_program
from rewrite.ir import Names
from tests.support.samples import SAMPLE, json_of, nodes, save_sample

ROUNDS = int(os.environ.get("PIRW_FUZZ_ROUNDS", "200"))
JUNK = [None, True, 0, 1, -1, 7, 2**31, 2**70, 0.5, -0.0, 1e300, "", "p", "\x1b\n\ud800", [], {}]
JUNK += [[[]], [1, 2], "1.if", "0.combine", "0.split", "1.full", "1.data", "1.fetch", "9.x", "name"]
JUNK += ["values", "0.a_f32", "0.a_i64", "0.a_index", "0.t_vec", "NULL", "1.t_selected_rows"]
WORDS = """_ [ ] ( ) { } ^ ! @{ !{ : , = else omitted none nan -1 1e999 9999999999999999999 "" "\\x"
    "if" "9.x" %x f32 u16[2] f32[99999999999,9999999999] vec<> opaque("{}") place(1) complex(1,2)
    :i64 :f32[] values yield fetch while [[]] [1,[2]] [%x,_] () \x00"""


def assert_usable(program, folder):
    names = Names(program)
    assert all(format_op(op, names).isprintable() for op in program.walk())
    parse(format_program(program, exact=False))
    again = parse(format_program(program))
    try:
        expected = json_of(program)
        rewrite.save(program, folder / "out.json")
    except FormatError:
        return  # such as an integer too large for its tag, or weights that are omitted
    assert json_of(again) == expected
    assert json_of(rewrite.load(folder / "out.json")) == expected


def fuzz(read, folder):
    """`read` damages its input with the generator that it gets, and reads that."""
    refused = 0
    for seed in range(ROUNDS):
        try:
            program = read(random.Random(seed))
        except FormatError:
            refused += 1
        else:
            assert_usable(program, folder)
    assert 0 < refused < ROUNDS


def damaged(rng, items, junk):
    items = list(items)
    for _ in range(rng.choice([1, 1, 2])):
        at = rng.randrange(len(items))
        items[at : at + rng.choice([0, 1, 1, 1, 3])] = rng.choice(
            [[], [rng.choice(junk)], [rng.choice(items)]]
        )
    return items


def test_text(tmp_path):
    texts = (SAMPLE, format_program(read_program(json_of(parse(SAMPLE)).encode())))
    sources = [re.findall(r'"[^"]*"|[@!]\{|[%\w.+-]+|\S', text) for text in texts]

    def read(rng):
        try:
            return parse(" ".join(damaged(rng, rng.choice(sources), WORDS.split())))
        except FormatError as error:
            assert re.match(r"line \d+, column \d+: ", error.message)
            raise

    fuzz(read, tmp_path)


def test_json_structure(tmp_path):
    source, _ = save_sample(tmp_path)
    clean = source.read_bytes()

    def read(rng):
        document = json.loads(clean)
        places = list(nodes(document))
        holder, key = rng.choice(places)
        peers = [other[k] for other, k in places if k == key]
        if rng.random() < 0.2:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(rng.choice(rng.choice([JUNK, peers])))
        source.write_text(json.dumps(document))
        return rewrite.load(source)

    fuzz(read, tmp_path)


def test_bytes_of_either_file(tmp_path):
    clean = {path: path.read_bytes() for path in save_sample(tmp_path)}

    def read(rng):
        victim = rng.choice(list(clean))
        for path, data in clean.items():
            path.write_bytes(bytes(damaged(rng, data, range(256))) if path == victim else data)
        return rewrite.load(tmp_path)

    fuzz(read, tmp_path)
