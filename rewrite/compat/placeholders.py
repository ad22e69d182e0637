"""The one wrong type that `paddle.inference` insists on."""

from rewrite.ir import WHILE, Program, compatible


def redeclare_placeholders(program: Program) -> None:
    """Paddle starts a variable that a loop is first to set as a 0-d `full`, but declares it with
    the loop's type, and its predictor rejects the true one."""
    for loop in program.walk():
        for result in loop.results if loop.name == WHILE else ():
            init = loop.operand(result.index + 1)
            if init.op and init.op.name == "pd_op.full" and not compatible(init.type, result.type):
                program.set_type(init, result.type)
                program.mark(init, trusted=False)
