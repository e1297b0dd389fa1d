"""The installed command, run as a user runs it."""

import subprocess
import sys
from pathlib import Path

QUICK = ("--model", "small", "--backend", "torch", "--device", "cpu")


def depthmaster(*arguments):
    command = [Path(sys.executable).with_name("depthmaster"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done
