"""The inputs that a target may select beside its regulators."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.trajectories import Trajectories
from grn_jax.models import Shifts

_MAX_STEP_COUNT = 256
_GENES_PER_COMPONENT = 3


class InputCandidates(NamedTuple):
    labels: pd.DataFrame
    """Each input's ``kind``, ``name``, ``series`` and ``time``."""
    values: NDArray[np.float64]
    """(point, input)"""


def build_input_candidates(trajectories: Trajectories, shifts: Shifts | None) -> InputCandidates:
    """Those of the latent models. A step is on in its series before its time."""
    shifts = shifts or Shifts(False, 0)
    values, series, times = trajectories.values, trajectories.series, trajectories.times
    # Components of a few genes would be those genes over again.
    count = min(shifts.components, min(values.shape) // _GENES_PER_COMPONENT)
    components = values[:, :0]
    if count:
        components = np.linalg.svd(values, full_matrices=False)[0][:, :count] * np.sqrt(len(values))
    ends = list_step_ends(trajectories, _MAX_STEP_COUNT) if shifts.steps else np.arange(0)
    is_before = (series[:, None] == series[ends]) & (times[:, None] < times[ends])
    return InputCandidates(
        label_inputs(trajectories, count, ends),
        np.hstack([trajectories.inputs.to_numpy(), components, is_before]),
    )


def list_step_ends(trajectories: Trajectories, max_count: int) -> NDArray[np.intp]:
    """The points at which a step may end: those that end a transition, evenly thinned."""
    return trajectories.starts[:: max(-(-len(trajectories.starts) // max_count), 1)] + 1


def label_inputs(
    trajectories: Trajectories,
    component_count: int,
    ends: NDArray[np.intp],
    offset_count: int = 0,
    outliers: Iterable[int] = (),
) -> pd.DataFrame:
    labels = [
        *(("declared", name, "", np.nan) for name in trajectories.inputs),
        *(("component", f"PC{index + 1}", "", np.nan) for index in range(component_count)),
        *[("offset", "offset", "", np.nan)] * offset_count,
        *(("step", "", str(trajectories.series[end]), trajectories.times[end]) for end in ends),
        *(("outlier", "", str(trajectories.series[point]), np.nan) for point in outliers),
    ]
    return pd.DataFrame(labels, columns=["kind", "name", "series", "time"])
