"""The regulators' fitted activities, with a band."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from grn_jax.errors import InputError
from grn_jax.posterior.containers import (
    InferenceData,
    get_kinetic_group,
    group,
    list_activity_regulators,
)
from grn_jax.posterior.findings import check_level


def activity_table(idata: InferenceData, *, level: float = 0.9) -> pd.DataFrame:
    """Each ``regulator``'s ``activity`` in each ``series`` and ``time``, from ``low`` to ``high``.

    An activity has the mean 0 and the standard deviation 1. The band is given the fitted weights
    of the regulator's known targets.
    """
    check_level(level)
    names, kinetic = list_activity_regulators(idata), get_kinetic_group(idata)
    if kinetic is None or "has_activity" not in kinetic:
        raise InputError("Activities need the model kinetic and a prior network (prior_network=).")
    constant = group(idata, "constant_data")
    activities = kinetic["protein"].sel(target=names).to_numpy().T.astype(float)
    margins = ndtri((1 + level) / 2) * kinetic["activity_sd"].sel(regulator=names).to_numpy()
    return pd.DataFrame(
        {
            "regulator": names.repeat(activities.shape[1]),
            **{axis: np.tile(constant[axis].to_numpy(), len(names)) for axis in ("series", "time")},
            "activity": activities.ravel(),
            "low": (activities - margins[:, None]).ravel(),
            "high": (activities + margins[:, None]).ravel(),
        }
    )
