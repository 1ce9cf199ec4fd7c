"""The `etude` command of an installed wheel. It stands apart so as not to import NumPy."""

import os
import signal
import sys


def main() -> None:
    """Becomes the native program."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "etude", "bin", "etude")
    os.execv(program, ["etude", *sys.argv[1:]])
