"""Between the units of the user's table and the model's standardised scale."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grn_jax.data.transforms import compute_log_offsets, is_signed, replace_negatives
from grn_jax.posterior.containers import InferenceData, group

type Values = NDArray[np.float64]

# Untransformed values below the first, with a median above the second, are logarithms.
_MAX_LOGARITHM, _MIN_MEDIAN_LOGARITHM = 25.0, 2.0
_MARGIN_IN_RANGES = 2.0


class Units(NamedTuple):
    """Each array is by gene. Counts are at the typical sample's depth."""

    transform: str
    centre: Values
    scale: Values
    offset: Values | float
    """What is added before a logarithm."""
    lowest: Values
    highest: Values
    """``lowest`` and ``highest`` are the range of the data, on the standardised scale."""
    is_signed: bool
    is_logarithmic: bool
    """Whether the table itself holds logarithms, which are taken to have the base 2."""

    def to_table(self, standardised: Values) -> Values:
        """Convert values of (..., gene)."""
        values = self.centre + self.scale * standardised
        if self.transform == "none":
            return values
        if self.transform == "sqrt":
            return values.clip(0) ** 2
        return np.asarray((np.exp(values) - self.offset).clip(0))

    def to_standardised(self, values: Values) -> Values:
        if self.transform != "none":
            values = np.sqrt(values) if self.transform == "sqrt" else np.log(values + self.offset)
        return (values - self.centre) / self.scale

    def multiply(self, values: Values, factor: float) -> Values:
        """Return the table's values for ``factor`` times as many transcripts."""
        return values + np.log2(factor) if self.is_logarithmic else values * factor

    def compute_limits(self) -> tuple[Values, Values]:
        """Return the standardised values that no gene passes in response to another."""
        lowest, highest = self.to_table(self.lowest), self.to_table(self.highest)
        margin = _MARGIN_IN_RANGES * (highest - lowest)
        floor = lowest - margin if self.is_signed else (lowest - margin).clip(0)
        return self.to_standardised(floor), self.to_standardised(highest + margin)

    def compute_knockout_values(self) -> Values:
        """Return the table's value for no transcript: 0, or among signed values the lower limit."""
        floor = self.to_table(self.compute_limits()[0])
        return floor if self.is_signed else np.zeros_like(floor)


def get_units(idata: InferenceData) -> Units:
    constant = group(idata, "constant_data")
    transform = group(idata, "posterior").attrs["transform"]
    expression = group(idata, "observed_data")["expression"]
    raw = expression.sel(gene=constant["target"].to_numpy()).to_numpy()
    values = constant["standardised"].to_numpy()
    has_sign = transform == "none" and is_signed(raw)
    is_small = np.nanmax(raw) < _MAX_LOGARITHM and np.nanmedian(raw) > _MIN_MEDIAN_LOGARITHM
    return Units(
        transform=transform,
        centre=constant["centre"].to_numpy(),
        scale=constant["scale"].to_numpy(),
        offset=compute_log_offsets(replace_negatives(raw)) if transform == "log" else 1.0,
        lowest=values.min(0),
        highest=values.max(0),
        is_signed=has_sign,
        is_logarithmic=has_sign or bool(transform == "none" and is_small),
    )
