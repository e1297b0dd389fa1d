"""One camera's scale from frame to frame."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.scale.anchors import Anchors, anchored_factor
from depthmaster_core.scale.motion import scale_drift
from depthmaster_core.scale.sample import Picture, Sample
from depthmaster_core.scale.settings import Declined, Scale, ScaleState

if TYPE_CHECKING:
    from depthmaster_core.result import DepthResult

MAX_GAP = 3.0  # seconds between frames; a longer one, or none, is a jump in time
LAG = (0.8, 1.15)  # times: smoothing may bring a frame so much nearer, and so much farther
MAX_CORRECTION = 8.0  # times, either way
# Furniture that is taken for the floor always makes things seem farther away, so a floor that
# asks for SUSPECT times the expected scale must also reach BROAD metres, which furniture does not.
SUSPECT, BROAD = 1.35, 4.0
FEW = 5  # so few points cannot outvote a wrong one, and may change the scale only so much


class ScaleKeeper:
    """Anchors and smooths the one global scale. Depth itself is never averaged over time.

    `settings` may be replaced between frames.
    """

    def __init__(self, settings: Scale) -> None:
        self.settings = settings
        self._forget()

    def _forget(self) -> None:
        self._settings, self._state = self.settings, ScaleState()
        self._stamp, self._held, self._frames = -math.inf, 1.0, 0
        self._picture: Picture | None = None

    def update(
        self,
        result: "DepthResult",
        stamp: float | None = None,
        anchors: Anchors | np.ndarray | None = None,
    ) -> ScaleState:
        """The factor for an unscaled result. Without a `stamp`, in seconds, it stands alone."""
        if stamp is not None and not math.isfinite(stamp):
            raise DepthMasterError(f"a frame's stamp must be finite seconds, not {stamp}")
        if anchors is not None and not isinstance(anchors, Anchors):
            anchors = Anchors(anchors)
        elapsed = math.inf if stamp is None else stamp - self._stamp
        if not 0 < elapsed <= MAX_GAP or self.settings != self._settings:
            self._forget()

        picture = Picture(result) if stamp is not None and self._settings.smoothing else None
        state = ScaleState(self._settings.factor, age=self._state.age + abs(elapsed))
        if state.age <= self._settings.hold:
            state = replace(state, factor=self._held, source="held")
        if anchors is not None or self._settings.camera_height:
            state = self._anchored(state, picture or Sample(result), stamp, anchors)
        if picture:
            state = self._smoothed(state, picture, elapsed)
        if state.age == 0:
            self._held = state.factor
        self._state, self._picture = state, picture
        self._stamp = -math.inf if stamp is None else stamp
        return state

    def _anchored(
        self, expected: ScaleState, sample: Sample, stamp: float | None, anchors: Anchors | None
    ) -> ScaleState:
        """From the points, or else the floor, or else as `expected`."""
        reasons = []
        if anchors is not None:
            try:
                return self._from_points(expected, sample, stamp, anchors)
            except Declined as reason:
                reasons.append(str(reason))
        if height := self._settings.camera_height:
            try:
                expected = self._from_floor(expected, sample, height)
            except Declined as reason:
                reasons.append(str(reason))
        return replace(expected, reason="; ".join(reasons))

    def _from_points(
        self, expected: ScaleState, sample: Sample, stamp: float | None, anchors: Anchors
    ) -> ScaleState:
        apart = 0 if stamp is None or anchors.stamp is None else abs(stamp - anchors.stamp)
        if not apart <= self._settings.anchor_age:
            raise Declined(f"the points were taken {apart:.2f} s apart from the frame")
        factor, count = anchored_factor(sample, anchors)
        change, limit = factor / expected.factor, SUSPECT if expected.source == "held" else 2
        if count < FEW and not 1 / limit < change < limit:
            raise Declined(f"too few points to change the scale by {change:.2g} times")
        return ScaleState(self._plausible(factor, "the points"), "points", age=0)

    def _from_floor(self, expected: ScaleState, sample: Sample, height: float) -> ScaleState:
        # Not by the plane's height: a network errs more on the slope than a mounting does.
        floor = sample.floor()
        below, reach = floor.drop * expected.factor, floor.reach * expected.factor
        if height > SUSPECT * below and reach < BROAD:
            raise Declined(f"the level surface {below:.2f} m below may be furniture")
        factor = self._plausible(height / floor.drop, "the height")
        return ScaleState(factor, "floor", age=0, floor=floor)

    def _plausible(self, factor: float, evidence: str) -> float:
        if not 1 / MAX_CORRECTION < factor / self._settings.factor < MAX_CORRECTION:
            raise Declined(f"{evidence} would multiply depth by {factor:.3g}; check the units")
        return factor

    def _smoothed(self, state: ScaleState, picture: Picture, elapsed: float) -> ScaleState:
        """Carries the last frame's metres into this one, and draws them towards its own."""
        same_kind = (state.source == "network") == (self._state.source == "network")
        drift = scale_drift(self._picture, picture) if self._picture and same_kind else None
        if drift is None:
            self._frames = 1
            return state
        self._frames += 1
        kept = min(math.exp(-elapsed / self._settings.smoothing), 1 - 1 / self._frames)
        lag = (self._state.factor / math.exp(drift) / state.factor) ** kept
        return replace(state, factor=state.factor * min(max(lag, LAG[0]), LAG[1]))
