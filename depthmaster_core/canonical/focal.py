"""One steady focal length from a camera's many estimates."""

import math

TOLERANCE = 0.05


class HeldFocal:
    """Moves only when the mean of all estimates has strayed from it, and so ever more rarely."""

    def __init__(self) -> None:
        self.focal: float | None = None
        self._sum, self._count = 0.0, 0

    def __call__(self, estimate: float) -> float:
        """The focal length to use for a frame with that estimate."""
        self._sum, self._count = self._sum + math.log(estimate), self._count + 1
        mean = math.exp(self._sum / self._count)
        if self.focal is None:
            self.focal = estimate
        elif abs(self.focal / mean - 1) > TOLERANCE:
            self.focal = mean
        return self.focal
