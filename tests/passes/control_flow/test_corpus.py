import json

import pytest

import rewrite
from passes.control_flow import PASSES, construct_if, optimize_update
from rewrite.analysis import verify
from rewrite.pipeline import run_passes
from tests.support.corpus import CORPUS, cases, input_sets, needs_corpus
from tests.support.oracle import assert_close
from tests.support.regions import find


@pytest.mark.parametrize("folder", cases("control_flow", "views"))
def test_each_pass_keeps_paddles_results_and_is_done_in_one_run(folder):
    original = rewrite.load(folder)
    for each in PASSES:
        program = original.clone()
        if run_passes(program, [each]).rewrites:
            verify(program)
            for feeds, expected in input_sets(folder):
                assert_close(rewrite.evaluate(program, feeds), expected)
            assert not run_passes(program, [each]).rewrites


@pytest.mark.parametrize("folder", cases("control_flow"))
def test_selects_and_unchanged_arguments_go(folder):
    program, case = rewrite.load(folder), json.loads((folder / "case.json").read_text())
    carried = sum(len(loop.results) for loop in find(program, "while"))
    run_passes(program, [construct_if, optimize_update])
    left = sum(len(loop.results) for loop in find(program, "while"))
    assert carried - left == case["unchanged_while_args"]
    assert not find(program, "select_input")


@needs_corpus
def test_where_runs_one_of_its_two_chains():
    program = rewrite.load(CORPUS / "control_flow" / "where_exclusive_matmuls")
    run_passes(program, [construct_if])
    first, second = find(program, "if")[0].blocks
    assert [op.block for op in find(program, "matmul")] == [first, first, second, second]
