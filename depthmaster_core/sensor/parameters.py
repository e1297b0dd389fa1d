"""The values given to the parameters, checked against their declarations."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.sensor.declared import (
    DECLARED,
    DIRECTIONS,
    EACH_CAMERA,
    MODEL,
    VIEW,
    Declared,
)

log = logging.getLogger(__name__)

_TRUTHS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_OF_ROS = re.compile(r"use_sim_time|start_type_description_service|qos_overrides\..*")
_MISSPELT = 0.88  # how like a declared name an unknown one must be


class Parameters:
    """given: by full name, as typed values or as text. None is not given.

    A camera's own `NAME.x` goes over `x`, which holds for every camera.
    """

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given = {name: value for name, value in given.items() if value is not None}
        self.declared = dict(DECLARED)
        self.cameras: tuple[str, ...] = self["cameras"] or ("",)
        for camera in self["cameras"]:
            self.declared |= {f"{camera}.{name}": d for name, d in EACH_CAMERA.items()}
        for view in [view for camera in self.cameras for view in self.of(camera)["views"]]:
            for name, declared in VIEW.items():
                default = DIRECTIONS.get(view.lower(), {}).get(name, declared.default)
                self.declared[f"view.{view}.{name}"] = replace(declared, default=default)
        self.values = {name: self[name] for name in self.declared}

    def __getitem__(self, name: str) -> Any:
        declared = self.declared[name]
        if name in self.given:
            return _checked(name, declared, self.given[name])
        return declared.default if name in DECLARED or not self.inherits(name) else self[_own(name)]

    def inherits(self, name: str) -> bool:
        """Whether it is one camera's, and so follows the shared one unless it is given."""
        return name.partition(".")[0] in self.cameras and _own(name) in EACH_CAMERA

    def of(self, camera: str) -> dict[str, Any]:
        """One camera's values, by their names without its own."""
        return {name: self[f"{camera}.{name}" if camera else name] for name in EACH_CAMERA}

    def model(self) -> dict[str, Any]:
        """The arguments of a DepthEstimator."""
        counts = {name: self[name] or None for name in ("tokens", "threads")}
        return {name: self[name] for name in MODEL} | counts

    def check_names(self) -> None:
        """Refuse what looks misspelt. A file for `/**` may also hold other nodes' parameters."""
        known = {name.lower(): name for name in self.declared}
        for name in sorted(self.given.keys() - self.declared.keys()):
            if _OF_ROS.fullmatch(name):
                continue
            if _own(name) in EACH_CAMERA or re.fullmatch(rf"view\.\w+\.({'|'.join(VIEW)})", name):
                log.warning("%s has no effect, since cameras or views does not list its name", name)
            elif like := get_close_matches(name.lower(), known, 1, _MISSPELT):
                raise DepthMasterError(f"{name} is not a parameter; did you mean {known[like[0]]}?")
            else:
                log.warning("%s is not a parameter, and has no effect", name)


def _own(name: str) -> str:
    return name.partition(".")[2]


def _checked(name: str, declared: Declared, value: Any) -> Any:
    kind, text = type(declared.default), str(value).strip().lower()
    if declared.choices:
        wanted = f"one of {', '.join(declared.choices)}"
        if match := [choice for choice in declared.choices if choice.lower() == text]:
            return match[0]
    elif kind is bool:
        wanted = "true or false"
        if text in _TRUTHS:
            return _TRUTHS[text]
    elif kind in (int, float):
        wanted = "a whole number" if kind is int else "a number"
        least = -declared.most if declared.signed else declared.least
        wanted += f" from {least:g} to {declared.most:g}"
        with suppress(ValueError):
            number = float(text)
            if (least <= number <= declared.most or number == 0) and kind(number) == number:
                return kind(number)
    elif kind is tuple:
        wanted = "a list of different names, of letters, digits and underscores"
        names = re.findall(r"[^][,\s'\"]+", str(value))
        valid = all(re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name) for name in names)
        if valid and isinstance(value, str | list) and len(set(names)) == len(names):
            return tuple(names)
    else:
        wanted = "text"
        if isinstance(value, str):
            return value.strip()
    raise DepthMasterError(f"{name} is {value!r}, but must be {wanted}")
