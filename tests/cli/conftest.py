import signal
import sys

import pytest

import depthmaster_core
import robot
from depthmaster_cli.main import main


@pytest.fixture(scope="module")
def shrinking(tiny):
    return robot.shrinking_estimator(tiny)


@pytest.fixture
def infer(shrinking, tmp_path, monkeypatch, capsys):
    """Runs the command in this process, and gives its status and what it said."""

    def run(*arguments):
        monkeypatch.setattr(depthmaster_core, "DepthEstimator", lambda **_: shrinking)
        monkeypatch.setattr(sys, "argv", ["depthmaster", "infer", *map(str, arguments)])
        monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().err

    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)
