"""The kinetic model's candidate columns: the regulators' proteins, and the inputs."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.candidates import Candidates
from grn_jax.data.trajectories import Trajectories
from grn_jax.features.bases import Basis, identity_basis, smooth_basis
from grn_jax.features.cross_fitting import Activities, cross_fit_activities
from grn_jax.features.filters import (
    Clock,
    apply_decay_filter,
    apply_protein_filter,
    compute_pulse_responses,
)
from grn_jax.features.knockouts import shrink_unchanged
from grn_jax.features.sample_effects import estimate_sample_offsets
from grn_jax.features.shifts import InputCandidates, label_inputs, list_step_ends
from grn_jax.models import Kinetics, Model, Shifts, SmoothBasis
from grn_jax.models.kinetics import ProteinLag

_MAX_STEP_COUNT = 200
# Components of a few genes would be those genes over again.
_GENES_PER_COMPONENT = 10
_PROTEIN_RIDGE = 1e-5


class Proteins(NamedTuple):
    values: NDArray[np.float64]
    """(point, gene), with the activities that all known targets give."""
    basis: Basis
    activities: Activities | None

    def evaluate_bases(self, regulators: NDArray[np.intp]) -> NDArray[np.float64]:
        """(fold, point, function, regulator). The first function has its expected sign."""
        basis, activities = self.basis.of(regulators), self.activities
        if activities is None or not activities.is_used.any():
            return basis(self.values[:, regulators]).swapaxes(1, 2)[None]
        functions = np.array([basis(values).swapaxes(1, 2) for values in activities.regressors])
        functions[:, :, 0] *= activities.orientation
        return functions


def compute_proteins(
    trajectories: Trajectories, candidates: Candidates, clock: Clock, model: Model, lag: ProteinLag
) -> Proteins:
    """The curves of a protein's basis vary as much as the protein itself."""
    values, activities = apply_protein_filter(shrink_unchanged(trajectories), clock, *lag), None
    if candidates.known is not None:
        own = values[:, candidates.regulators]
        activities = cross_fit_activities(trajectories, clock, candidates, own)
        values[:, candidates.regulators] = activities.regressors[0]
    proteins = trajectories._replace(values=values)
    if not isinstance(model.basis, SmoothBasis):
        return Proteins(values, identity_basis(proteins), activities)
    basis = smooth_basis(proteins, _PROTEIN_RIDGE)
    basis.weights[:, 1:] *= values.std(0)[:, None, None]
    return Proteins(values, basis, activities)


def build_kinetic_inputs(
    trajectories: Trajectories, regulators: NDArray[np.intp], clock: Clock, model: Model
) -> InputCandidates:
    """Declared inputs, trends, the samples' offsets, pulses that end at a point, and outliers.

    A regulator's knockout is often one sample, so one stray value there would make a link. With
    shifts, an outlier in that sample is a candidate too.
    """
    assert isinstance(model.observation, Kinetics)
    shifts = model.shifts or Shifts(False, 0)
    trends = _compute_trends(trajectories.values, clock, shifts.components)
    offsets = estimate_sample_offsets(trajectories, clock)[:, : model.observation.sample_effects]
    ends = list_step_ends(trajectories, _MAX_STEP_COUNT) if shifts.steps else np.arange(0)
    is_tested = trajectories.knocked_out[:, regulators].any(1) & (clock.kinds > 0)
    outliers = np.flatnonzero(is_tested & shifts.steps)
    pulses = np.arange(len(clock.elapsed))[:, None] == np.append(ends, outliers)
    return InputCandidates(
        label_inputs(trajectories, trends.shape[1], ends, offsets.shape[1], outliers),
        np.hstack([trajectories.inputs.to_numpy(), trends, offsets, pulses]),
    )


def filter_inputs(
    kinds: pd.Series | NDArray, values: NDArray, clock: Clock, rate: float
) -> NDArray:
    """(point, input): what each input adds to a target that has this decay rate.

    A step's values mark its end point. Trends and offsets act on the measurements as they are.
    """
    columns, is_declared, is_step = np.array(values, float), kinds == "declared", kinds == "step"
    columns[:, is_declared] = apply_decay_filter(values[:, is_declared], clock, rate)
    columns[:, is_step] = compute_pulse_responses(clock, values[:, is_step].argmax(0), rate)
    return columns


def _compute_trends(values: NDArray, clock: Clock, max_count: int) -> NDArray[np.float64]:
    """Principal components of the mean over the series at each time since their start.

    What differs between series is left to the regulators.
    """
    values, steady_count = values[clock.kinds == 0], int(np.count_nonzero(clock.kinds))
    group = np.unique(clock.elapsed[: len(values)].round(6), return_inverse=True)[1]
    count = min(max_count, values.shape[1] // _GENES_PER_COMPONENT, group.max(initial=0) // 2)
    if not count:
        return np.empty((len(clock.elapsed), 0))
    values = values - values.mean(0) if steady_count else values
    means = pd.DataFrame(values).groupby(group).transform("mean").to_numpy()
    components = np.linalg.eigh(means @ means.T)[1][:, : -count - 1 : -1]
    signs = np.sign(components[np.abs(components).argmax(0), np.arange(count)])
    return np.pad(components * signs * np.sqrt(len(values)), ((0, steady_count), (0, 0)))
