"""A column of figures as few bytes, without loss."""

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

_CODEC = pa.Codec("zstd", 1)
# Figures are published whole, or with two, three or six decimals.
_SCALES = (1, 100, 1000, 10**6)
# A scale is tried on so many values before it is tried on all.
_SAMPLE = 64
# Floats hold every whole number up to here.
_LARGEST_WHOLE = 2**52


class PackedColumn(msgspec.Struct, array_like=True):
    """Frame-of-reference coding with byte planes: each code is `value * scale - base`, and 0 stands for NaN.

    Floats that no scale makes whole have a scale of 0, and their bits as codes. Texts are coded as places in `labels`.
    """

    dtype: str
    scale: int
    base: int
    width: int
    planes: bytes
    labels: list[object] | None = None

    @classmethod
    def of(cls, values: np.ndarray) -> "PackedColumn":
        labels = None
        if values.dtype == object:
            values, distinct = pd.factorize(values, use_na_sentinel=False)
            labels = pa.array(distinct, from_pandas=True).to_pylist()
        scale, base, codes = _coded(values.astype(float, copy=False))
        planes = np.ascontiguousarray(codes.view(np.uint8).reshape(len(codes), -1).T)
        return cls(values.dtype.name, scale, base, codes.itemsize, _CODEC.compress(planes, asbytes=True), labels)

    def values(self, count: int) -> np.ndarray:
        planes = np.frombuffer(_CODEC.decompress(self.planes, count * self.width), np.uint8).reshape(self.width, -1)
        codes = np.ascontiguousarray(planes.T).view(f"<u{self.width}").ravel()
        if self.scale:
            values = np.where(codes, (codes + float(self.base)) / self.scale, np.nan).astype(self.dtype)
        else:
            values = codes.view("<f8").astype(self.dtype)
        return values if self.labels is None else np.array(self.labels, object)[values]


def _coded(values: np.ndarray) -> tuple[int, int, np.ndarray]:
    least, most = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if np.isnan(least):
        return 1, 0, np.zeros(len(values), np.uint8)
    for scale in _SCALES:
        is_in_range = max(-least, most) * scale < _LARGEST_WHOLE
        if is_in_range and _are_whole(values[:_SAMPLE], scale) and _are_whole(values, scale):
            base = round(least * scale) - 1
            narrowest = np.min_scalar_type(round(most * scale) - base).newbyteorder("<")
            return scale, base, np.fmax(np.rint(values * scale) - base, 0).astype(narrowest)
    return 0, 0, values.astype("<f8")


def _are_whole(values: np.ndarray, scale: int) -> bool:
    return not (np.abs(np.rint(values * scale) / scale - values) > 0).any()
