"""The assumptions of the kinetic model: transcription follows proteins, and transcripts decay."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from grn_jax.models.checks import positive, require

# Times are in median steps.
DRIVE_TIME_SCALE = 4.0
LAG_LOG_EVIDENCE_MARGIN = 3.0
"""By this much another lag must beat the long ones. It is also the most that one target adds."""
MIN_LIKELIHOOD_POWER = 0.2
DESIGN_EFFECT_WEIGHT = 0.4
SMALL_SAMPLE_COUNT = 30
SLAB_MEAN_PRIOR_COUNT = 5.0
LEVEL_PSEUDOCOUNT = 0.1
INPUT_PRIORS = {
    "declared": (0.5, 2.0, 0.5),
    "component": (0.5, 0.3, 0.5),
    "offset": (0.05, 0.3, 0.01),
    "step": (0.01, 2.0, 0.002),
    "outlier": (0.0, 2.0, 0.015),
}
"""For each kind: the pseudocount of targets, the slab's variance, and the initial rate.

Without a pseudocount the rate stays fixed. Only a run with a knockout panel has the last kind.
"""
INPUT_RATE_PRIOR_COUNT = 5.0
MIN_HUB_CONCENTRATION, MAX_HUB_CONCENTRATION = 0.1, 50.0
HUB_CONCENTRATION_FACTOR = 0.5
"""The fitted out-degrees are shrunk towards each other, so they overstate the concentration."""
MIN_MEAN_PARENTS = 0.02
STEADY_VARIANCES = 1.0, 8.0, 60.0
VARIANCE_NAMES = "process_variance", "drive_variance", "transient_variance", "steady_variance"


class ProteinLag(NamedTuple):
    time_constant: float
    delay: float = 0.0


SHORT_LAG, LONG_LAG, STEP_DELAY = ProteinLag(0.1), ProteinLag(0.8), ProteinLag(0.01, 1.0)


@dataclass(frozen=True)
class Kinetics:
    """A target relaxes towards a level that its regulators' proteins set.

    Each target has one of the ``decay_rates``, and one of each of the three variances, which are
    relative to its measurement noise. With None, the data choose the ``protein_lag``, with its
    ``protein_delay``, and the ``likelihood_power``. Rates and times are in median steps. Where the
    data have steady states, a target also has one of the ``steady_variances``.
    """

    decay_rates: tuple[float, ...] = (0.05, 0.15, 0.4, 0.7, 1.1, 1.7, 3.0, 20.0)
    process_variances: tuple[float, ...] = (2.0,)
    drive_variances: tuple[float, ...] = (0.0, 3.0, 15.0, 100.0)
    transient_variances: tuple[float, ...] = (0.0, 200.0)
    protein_lag: float | None = None
    protein_delay: float = 0.0
    likelihood_power: float | None = None
    slab_mean: float = 0.3
    sample_effects: bool = True
    steady_variances: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        grids = self.decay_rates, *self.variance_grids
        is_grid = all(1 <= len(grid) <= 16 and list(grid) == sorted(set(grid)) for grid in grids)
        require(self, "1 to 16 rising values in each grid", is_grid)
        require(self, "positive decay rates", positive(*self.decay_rates))
        variances = (value for grid in self.variance_grids for value in grid if value != 0)
        require(self, "variances of 0 or more", positive(*variances))
        require(
            self, "a positive protein_lag", self.protein_lag is None or positive(self.protein_lag)
        )
        is_delay = self.protein_delay == 0 or (self.protein_lag and positive(self.protein_delay))
        require(self, "a protein_delay of 0, or a positive one with a protein_lag", bool(is_delay))
        power = 1 if self.likelihood_power is None else self.likelihood_power
        require(self, "a likelihood_power above 0 and up to 1", positive(power) and power <= 1)
        require(self, "a finite slab_mean", positive(1 + abs(self.slab_mean)))

    @property
    def variance_grids(self) -> tuple[tuple[float, ...], ...]:
        grids = self.process_variances, self.drive_variances, self.transient_variances
        return grids if self.steady_variances is None else (*grids, self.steady_variances)

    @property
    def grid_shape(self) -> tuple[int, ...]:
        """Of the levels, which are numbered in this order."""
        return len(self.decay_rates), *map(len, self.variance_grids)

    def add_steady_states(self, has_time_course: bool) -> Self:
        """Without a time course nothing decays, and all levels would be the same."""
        if has_time_course:
            return replace(self, steady_variances=self.steady_variances or STEADY_VARIANCES)
        variances: dict[str, Any] = {f"{name}s": (0.0,) for name in VARIANCE_NAMES}
        return replace(self, decay_rates=self.decay_rates[-1:], **variances)
