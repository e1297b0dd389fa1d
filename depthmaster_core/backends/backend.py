"""What every back end offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from depthmaster_core.arrays import Array, to_device
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.loading import Model
from depthmaster_core.views import Layout, Prediction

Engine = Callable[[Array], Prediction]  # from (V, H, W, 3) uint8 views of one layout


class EngineError(DepthMasterError):
    """This back end has no sound engine to give, though another may."""


class EngineRefused(EngineError):
    """The engine runs, but its answers are wrong."""


class Backend(ABC):
    name: str
    device: str
    precision: str

    @abstractmethod
    def engine(self, model: Model, layout: Layout, normals: bool) -> Engine:
        """One that has been found to agree with PyTorch in fp32."""

    def upload(self, image: np.ndarray) -> Array:
        """The image where the engines want it, and where all that is made from it stays."""
        return image if self.device == "cpu" else to_device(image, self.device)

    def __str__(self) -> str:
        return f"{self.name} on {self.device} in {self.precision}"
