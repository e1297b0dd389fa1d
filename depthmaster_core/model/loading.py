"""From the name or path that a user gives to a network with its weights."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.authors import read_authors
from depthmaster_core.model.hub import hub_file
from depthmaster_core.model.network import Network
from depthmaster_core.model.storage import read_model

SMALL = Path(__file__).with_name("small.safetensors")


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    network: Network
    digest: str  # of the files that the weights came from


def load_model(name: str | os.PathLike[str]) -> Model:
    """`large`, `small`, or the path of a file in our format or the authors'."""
    if name == "large":
        advice = "set the model to small (model:=small), or to the path of a copy of that file"
        path = hub_file("VCLab-PolyU/DepthMaster", "depthmaster.pt", advice)
    else:
        path = SMALL if name == "small" else Path(name).expanduser()
    if not path.is_file():
        raise DepthMasterError(
            f"model {name} not found; use large, small, or the path of a .safetensors or .pt file"
        )
    try:
        ours = path.suffix.lower() == ".safetensors"
        network, base = read_model(path) if ours else (read_authors(path), None)
    except (DepthMasterError, OSError) as error:
        raise DepthMasterError(f"cannot load model {name}: {error}") from error
    return Model(
        str(name), network.eval().requires_grad_(False), digest(path, *filter(None, [base]))
    )


def digest(*paths: Path) -> str:
    """SHA-256 of the files' contents."""
    state = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while chunk := file.read(1 << 20):
                state.update(chunk)
    return state.hexdigest()
