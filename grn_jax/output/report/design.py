"""The run's samples: time series, steady states and knockout panels."""

from typing import Any

import numpy as np
import pandas as pd

from grn_jax.data.time_course import KIND_NAMES, KNOCKOUT_PANEL, STEADY_STATE, TIME_COURSE
from grn_jax.output.summary import count, format_significant
from grn_jax.output.views import get_time_name, has_pseudotime
from grn_jax.posterior.containers import InferenceData, get_point_kinds, group


def describe_design(idata: InferenceData) -> list[str]:
    """Return the phrases of the page's header."""
    posterior, constant, observed = (
        group(idata, name) for name in ("posterior", "constant_data", "observed_data")
    )
    gene_count, regulator_count = posterior.sizes["target"], posterior.sizes["regulator"]
    phrases = [f"{count(gene_count, 'gene')}, of which {regulator_count:,} may regulate"]
    kinds = get_point_kinds(constant)
    samples = pd.DataFrame({name: observed[name].to_numpy() for name in ("series", "time")})
    samples = samples[~samples["series"].isin(constant["series"].to_numpy()[kinds != TIME_COURSE])]
    if len(samples):
        format_time = format_significant if has_pseudotime(idata) else "{:g}".format
        series_count, times = samples["series"].nunique(), samples["time"]
        phrases += [
            f"{len(samples):,} {'pools of cells' if has_pseudotime(idata) else 'samples'} "
            f"in {series_count:,} series",
            f"{count(times.nunique(), get_time_name(idata))} "
            f"from {format_time(times.min())} to {format_time(times.max())}",
        ]
        if (replicate_count := samples.value_counts().max()) > 1:
            phrases.append(f"up to {replicate_count} replicates")
    for kind, noun in (STEADY_STATE, "steady state"), (KNOCKOUT_PANEL, "knockout-panel sample"):
        if sample_count := int((kinds == kind).sum()):
            phrases.append(count(sample_count, noun))
    return phrases


def encode_design(idata: InferenceData) -> dict[str, Any]:
    """Return the input of ``samples.js``: arrays by point, and the names that they index."""
    constant = group(idata, "constant_data")
    series, series_names = pd.factorize(constant["series"].to_numpy())
    kinds = get_point_kinds(constant)
    return {
        "times": constant["time"].to_numpy().tolist(),
        "timeTitle": get_time_name(idata).capitalize(),
        "series": series.tolist(),
        "seriesNames": list(map(str, series_names)),
        "kinds": kinds.tolist(),
        "kindNames": KIND_NAMES,
        "knockouts": {
            point: np.flatnonzero(constant["knocked_out"][point]).tolist()
            for point in np.flatnonzero(kinds == KNOCKOUT_PANEL).tolist()
        },
    }
