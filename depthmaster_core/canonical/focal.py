"""One steady focal length from a camera's many estimates."""

import math

TOLERANCE = 0.05


class HeldFocal:
    """Moves only when the mean of all estimates has strayed from it, and so ever more rarely."""

    def __init__(self) -> None:
        self._held, self._sum, self._count = math.inf, 0.0, 0

    @property
    def holds(self) -> bool:
        return self._count > 0

    def __call__(self, estimate: float) -> float:
        self._sum, self._count = self._sum + math.log(estimate), self._count + 1
        mean = math.exp(self._sum / self._count) if self._count > 1 else estimate
        if abs(self._held / mean - 1) > TOLERANCE:
            self._held = mean
        return self._held
