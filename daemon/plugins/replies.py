"""What a plug-in's process says. It is never a pickle, which would import the plug-in's code into the reader."""

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

# The quantiles that carry a plug-in's distribution, whatever its own form.
QUANTILE_LEVELS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.99)


class Ready(Struct, tag=True):
    """quaycast's own side has started, so from here on the time is the plug-in's."""


class Traits(Struct, tag=True, frozen=True):
    periods: tuple[str, ...]
    is_online: bool
    has_hindcast: bool


class Fitted(Struct, tag=True):
    artifact: dict[str, bytes]


class Numbers(Struct, tag=True):
    shape: tuple[int, ...]
    data: bytes

    @classmethod
    def of(cls, values: ArrayLike) -> "Numbers":
        array = np.asarray(values, np.float64)
        return cls(array.shape, array.tobytes())

    def array(self) -> NDArray[np.float64]:
        return np.frombuffer(self.data, np.float64).reshape(self.shape).copy()


class Failed(Struct, tag=True):
    cause: str


Reply = Ready | Traits | Fitted | Numbers | Failed
