"""Surface textures: procedural ones, the user's tiles, and patches of the user's panoramas."""

import math
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from depthmaster_core.cameras.camera import rotation
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import images_in, read_image
from depthmaster_core.resampling import remap

TILE, LEVELS, COLUMNS = 256, 8, 16

# A tile serves each role that has a word in its file name.
ROLE_WORDS = {
    "floor": ("floor", "carpet", "tile", "marble", "concrete", "planks"),
    "wall": ("wall", "plaster", "concrete", "planks", "metal"),
    "ceiling": ("ceiling", "plaster", "concrete", "planks"),
    "wood": ("wood", "planks"),
    "fabric": ("fabric", "carpet"),
    "road": ("asphalt", "paving", "brick_floor", "concrete"),
    "soil": ("grass", "rock", "mud"),
}


class Textures:
    """All tiles, with their mipmaps, in one image, so that a whole frame is one lookup.

    `panoramas` may hold the folders `indoor`, `outdoor` and `sky` (docs/training.md).
    """

    def __init__(self, tiles: Path | None = None, panoramas: Path | None = None) -> None:
        self.roles: dict[str, list[int]] = defaultdict(list)
        self.skies: list[np.ndarray] = []
        self._tiles = [np.full((TILE, TILE, 3), 255, np.uint8)]
        self._add_procedural(np.random.default_rng(0))
        for path in images_in(tiles) if tiles else []:
            name = path.stem.lower()
            roles = [role for role, words in ROLE_WORDS.items() if any(w in name for w in words)]
            self._add(read_image(path), "picture", *roles)
        if panoramas:
            self._add_panoramas(panoramas)
        self._atlas = np.zeros(
            (math.ceil(len(self._tiles) / COLUMNS) * TILE, COLUMNS * 2 * TILE, 3), np.uint8
        )
        for index, tile in enumerate(self._tiles):
            for level in range(LEVELS):
                size = TILE >> level
                x, y = _corner(np.array(index), np.array(size))
                self._atlas[y : y + size, x : x + size] = _square(tile, size)

    def lookup(self, tile: np.ndarray, uv: np.ndarray, footprint: np.ndarray) -> np.ndarray:
        """(H, W, 3) linear RGB. `uv` and a pixel's `footprint` are in tiles, which mirror."""
        level = np.clip(np.log2(np.maximum(footprint * TILE, 1)) + 0.6, 0, LEVELS - 1)
        size = TILE >> level.astype(np.int32)
        within = np.abs(uv - 2 * np.floor(uv / 2) - 1) * (size - 1).astype(np.float32)[..., None]
        within += np.stack(_corner(tile, size), axis=-1).astype(np.float32)
        return to_linear(remap(self._atlas, within))

    def _add(self, image: np.ndarray, *roles: str) -> None:
        for role in roles:
            self.roles[role].append(len(self._tiles))
        self._tiles.append(_square(image, TILE))

    def _add_procedural(self, rng: np.random.Generator) -> None:
        rows, columns = np.mgrid[:TILE, :TILE]
        for across, down in ((2, 2), (4, 4), (1, 8), (2, 16), (4, 16), (8, 8)):
            cells = rng.normal(0, 0.05, (down, across))[
                rows * down // TILE, columns * across // TILE
            ]
            joints = (rows % (TILE // down) == 0) | (columns % (TILE // across) == 0)
            grey = 0.7 + cells + 0.03 * noise(rng, TILE, TILE, 0.5) - 0.3 * joints
            self._add(_coloured(rng, grey, 0.05), "floor", "ceiling", "road", "wall")
        for roughness in (0.0, 0.2, 0.4, 0.7):
            grey = 0.55 + 0.1 * noise(rng, TILE, TILE, roughness)
            self._add(_coloured(rng, grey, 0.1), "soil", "road", "fabric", "wood", "rough")
            self._add(
                _coloured(rng, 0.6 + 0.2 * noise(rng, TILE, TILE, 1.5), 0.3), "picture", "view"
            )

    def _add_panoramas(self, root: Path) -> None:
        folders = [root / name for name in ("indoor", "outdoor", "sky") if (root / name).is_dir()]
        if not folders:
            raise DepthMasterError(f"{root} holds none of the folders indoor, outdoor and sky")
        for folder in folders:
            for path in images_in(folder):
                photo = read_image(path)
                if folder.name == "sky":
                    self.skies.append(to_linear(photo))
                    continue
                indoor = folder.name == "indoor"
                self._add(_cut(photo, -90, 0), "real floor" if indoor else "real ground")
                if indoor:
                    self._add(_cut(photo, 90, 0), "real ceiling")
                for heading in (0, 120, 240):
                    self._add(_cut(photo, 0, heading), "picture" if indoor else "view")


def noise(rng: np.random.Generator, height: int, width: int, smoothness: float) -> np.ndarray:
    """(height, width) fractal noise of unit deviation. Each finer octave is 2^smoothness weaker."""
    total = np.zeros((height, width), np.float32)
    for octave in range(1, int(math.log2(height)) + 1):
        coarse = rng.standard_normal((2**octave, 2**octave), np.float32)
        total += cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC) * 2 ** (
            -octave * smoothness
        )
    return (total - total.mean()) / total.std()


def to_linear(image: np.ndarray) -> np.ndarray:
    """uint8 to float32 light, with a gamma of 2."""
    return np.square(image * np.float32(1 / 255))


def _corner(tile: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where in the atlas the mipmap of that size starts."""
    return (tile % COLUMNS + 1) * 2 * TILE - 2 * size, tile // COLUMNS * TILE


def _square(image: np.ndarray, size: int) -> np.ndarray:
    return cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA)


def _coloured(rng: np.random.Generator, grey: np.ndarray, saturation: float) -> np.ndarray:
    return np.clip(255 * grey[..., None] * rng.normal(1, saturation, 3), 0, 255).astype(np.uint8)


def _cut(panorama: np.ndarray, pitch: float, heading: float) -> np.ndarray:
    """A 90° view. Straight down or up, that is a flat floor or ceiling without distortion."""
    turn = rotation(math.radians(heading), math.radians(pitch), 0)
    rays = Pinhole.centred(TILE / 2, TILE, TILE).rays() @ turn.T
    return Sampler(Equirect(panorama.shape[1], panorama.shape[0]), rays)(panorama)
