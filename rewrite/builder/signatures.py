"""At run time ops become methods on first use. Type checkers read `signatures.pyi` instead."""


class OpMethods:
    """One method for each defined op."""
