"""Starts the command, as `pirw` or `python -m pirw`.

It stands outside the packages, so that it can take over Ctrl-C before their slow imports begin.
"""

import gc
import os
import signal
import sys


def main() -> None:
    """While nothing is there to clean up, Ctrl-C ends the process at once.

    An exception would not do: an import may swallow it, or turn it into an `ImportError`.
    """
    usual = signal.getsignal(signal.SIGINT)
    abrupt = usual if usual is signal.SIG_IGN else lambda *_: os._exit(128 + signal.SIGINT)
    signal.signal(signal.SIGINT, abrupt)
    gc.disable()  # imports leave no garbage to find
    from rewrite import cli
    from rewrite.ir.plugins import LOADED_PACKAGES

    def on_start() -> None:
        signal.signal(signal.SIGINT, usual)
        gc.freeze()  # with the next line, this moves all objects to the oldest generation
        gc.unfreeze()
        gc.enable()

    try:
        cli.main(prog_name="pirw", obj=on_start)
    finally:
        signal.signal(signal.SIGINT, abrupt)
        # Python's last collection is slow, but it is what flushes a file that a plug-in left open.
        has_plugin_file = any(name.startswith("pirw_plugin_") for name in list(sys.modules))
        if not has_plugin_file and not LOADED_PACKAGES - {"passes", "viz"}:
            gc.freeze()


if __name__ == "__main__":
    main()
