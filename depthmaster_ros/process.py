"""Running a node as a process that Ctrl-C ends cleanly, whatever it is doing."""

import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import rclpy
from rclpy.signals import SignalHandlerOptions

from depthmaster_core.errors import DepthMasterError

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
PATIENCE = 4  # seconds from a signal to the exit; `ros2 launch` waits for five


def run_process(body: Callable[[], int]) -> NoReturn:
    """Exit with the body's status, with 0 on SIGINT or SIGTERM, or with 1 and a message."""

    stopping = False

    def interrupt(*_: object) -> None:
        """Raises in whatever is running, and rclpy may swallow that or raise something else."""
        nonlocal stopping
        stopping = True
        for number in _STOP_SIGNALS:  # Under `ros2 launch`, one Ctrl-C can arrive twice.
            signal.signal(number, signal.SIG_IGN)
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        signal.alarm(PATIENCE)
        raise KeyboardInterrupt

    try:
        for number in _STOP_SIGNALS:
            signal.signal(number, interrupt)
        _init()
        status = body()
    except KeyboardInterrupt:
        status = 0
    except DepthMasterError as error:
        print(f"error: {error}", file=sys.stderr)
        status = 1
    except Exception:
        if stopping:
            status = 0
        else:
            traceback.print_exc()
            status = 1
    rclpy.try_shutdown()
    sys.stdout.flush()
    # An inference or engine build cannot be interrupted, and would abort a finalizing interpreter.
    os._exit(status)


def _init() -> None:
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # an argument or a parameter file that ROS cannot parse
        raise DepthMasterError(str(error)) from error


@contextmanager
def started(module: str, *arguments: str) -> Iterator[subprocess.Popen]:
    """A module running as a child process, until the block ends."""
    with subprocess.Popen([sys.executable, "-m", module, *arguments]) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
