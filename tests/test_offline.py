"""With the weights cached, inference neither needs the network nor tries it."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from depthmaster_core import Equirect
from depthmaster_core.files import write_image
from depthmaster_core.model.dinov2 import dinov2_file
from depthmaster_core.scene import room

NO_NETWORK = "unshare", "--map-root-user", "--net"
# The kernel counts each packet that had nowhere to go, from native code and child processes too.
COUNTING = """
import contextlib, json, pathlib, socket, sys
from depthmaster_cli.main import app

def attempts():
    names, counts = map(str.split, open("/proc/net/snmp").readlines()[:2])
    six = pathlib.Path("/proc/net/snmp6")
    words = six.read_text().split() if six.exists() else []
    counters = dict(zip(names + words[::2], counts + words[1::2]))
    return int(counters["OutNoRoutes"]) + int(counters.get("Ip6OutNoRoutes", 0))

for command in json.loads(sys.argv[1]):
    assert not app(command, standalone_mode=False)
by_us = attempts()
with socket.socket(type=socket.SOCK_DGRAM) as control, contextlib.suppress(OSError):
    control.bind(("", 0))
    control.sendto(b"", ("127.0.0.1", control.getsockname()[1]))
print(by_us, attempts() - by_us)
"""


def test_both_models_run_without_a_network(tiny, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*NO_NETWORK, "true"]).returncode:
        pytest.skip("unshare cannot make a network namespace here")
    hub, backbone = tmp_path / "hub", dinov2_file("facebook/dinov2-small").parents[2]
    authors = hub / "models--VCLab-PolyU--DepthMaster"
    (authors / "snapshots/abc").mkdir(parents=True)
    (authors / "snapshots/abc/depthmaster.pt").symlink_to(tiny)
    (authors / "refs").mkdir()
    (authors / "refs/main").write_text("abc")
    (hub / backbone.name).symlink_to(backbone)
    write_image(tmp_path / "room.png", room().render(Equirect(256, 128))[0])

    commands = [
        ["infer", "room.png", "--model", "small", "--camera", "equirect"],  # the demo's engine
        ["build", "--model", "large", "--backend", "torch", "--tokens", "4"],
    ]
    opted_out = "CI", "DO_NOT_TRACK", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_OFFLINE"
    environment = {name: value for name, value in os.environ.items() if name not in opted_out}
    done = subprocess.run(
        [*NO_NETWORK, sys.executable, "-c", COUNTING, json.dumps(commands)],
        cwd=tmp_path,
        env=environment | {"HF_HUB_CACHE": str(hub)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert np.isfinite(np.load(tmp_path / "out/room.range.npy")).mean() > 0.5
    assert "ready: large" in done.stdout
    by_us, by_the_control = map(int, done.stdout.split()[-2:])
    assert by_us == 0 and by_the_control > 0
