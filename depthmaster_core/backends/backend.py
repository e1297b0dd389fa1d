"""What every back end offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from depthmaster_core.model.loading import Model
from depthmaster_core.views import Layout, Prediction

Engine = Callable[[np.ndarray], Prediction]  # from (V, H, W, 3) uint8 views of one layout


class Backend(ABC):
    name: str
    device: str
    precision: str

    @abstractmethod
    def engine(self, model: Model, layout: Layout, normals: bool) -> Engine: ...

    def __str__(self) -> str:
        return f"{self.name} on {self.device} in {self.precision}"
