import os
import signal
import sys

from ptxemu._command import command


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command(), [command(), *sys.argv[1:]])


if __name__ == "__main__":
    main()
