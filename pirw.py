"""Starts the command, as `pirw` or `python -m pirw`.

It stands outside the packages, so that it can take over Ctrl-C before their slow imports begin.
"""

import os
import signal


def main() -> None:
    """While nothing is there to clean up, Ctrl-C ends the process at once.

    An exception would not do: an import may swallow it, or turn it into an `ImportError`.
    """
    usual = signal.getsignal(signal.SIGINT)
    abrupt = usual if usual is signal.SIG_IGN else lambda *_: os._exit(128 + signal.SIGINT)
    signal.signal(signal.SIGINT, abrupt)
    from rewrite import cli

    try:
        cli.main(prog_name="pirw", obj=lambda: signal.signal(signal.SIGINT, usual))
    finally:
        signal.signal(signal.SIGINT, abrupt)


if __name__ == "__main__":
    main()
