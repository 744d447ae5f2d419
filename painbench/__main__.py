"""Entry point of `painbench`. Slow imports are deferred until the SIGINT handler is installed."""

import io
import os
import signal
import sys
from types import FrameType

INTERRUPT_EXIT_CODE = 130


def main() -> None:
    signal.signal(signal.SIGINT, _handle_interrupt)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected output may have a code page that lacks a character
            stream.reconfigure(errors="backslashreplace")
    try:
        from painbench import cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(INTERRUPT_EXIT_CODE)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the exit handlers must stop the workers


def _handle_interrupt(_signal_number: int, frame: FrameType | None) -> None:
    """Exit immediately during an import, where libraries suppress KeyboardInterrupt or convert it to other errors."""
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            os._exit(INTERRUPT_EXIT_CODE)
        frame = frame.f_back
    raise KeyboardInterrupt


if __name__ == "__main__":
    main()
