"""A signal lands in any line, rclpy's own conversion of a message included."""

import subprocess
import sys

import pytest

PROGRAM = """
import signal, time
from depthmaster_ros import process

def body():
    try:
        {first}
    except KeyboardInterrupt:
        {then}

process.PATIENCE = 1
process.run_process(body)
"""
SIGNAL = "signal.raise_signal(signal.SIGINT)"


def ended(first, then):
    command = [sys.executable, "-c", PROGRAM.format(first=first, then=then)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("then", ["raise RuntimeError", "time.sleep(600)"])
def test_an_interrupt_that_is_replaced_or_swallowed_still_ends_the_process_cleanly(then):
    done = ended(SIGNAL, then)
    assert done.returncode == 0 and "Traceback" not in done.stderr


def test_a_fault_without_a_signal_is_shown():
    done = ended("raise RuntimeError('the cause')", "pass")
    assert done.returncode == 1 and "RuntimeError: the cause" in done.stderr
