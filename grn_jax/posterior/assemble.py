"""A run, with its data and settings, as labelled arrays."""

import json
from dataclasses import asdict

import numpy as np
import xarray as xr

from grn_jax import __version__
from grn_jax.posterior.migration import FORMAT_VERSION, VERSION_ATTRIBUTE, split_link_draws
from grn_jax.run.config import RunConfig
from grn_jax.run.driver import FinishedRun

_PAIR = ("target", "regulator")


def assemble(run: FinishedRun, config: RunConfig) -> xr.DataTree:
    """The groups that ``docs/results.md`` describes: what all runs have, and the sampler's own."""
    data, trajectories, candidates = config.data, config.trajectories, config.candidates
    genes = np.array(trajectories.genes, dtype=object)
    pairs = {"target": genes, "regulator": genes[candidates.regulators]}
    chain_count, draw_count, _, slot_count = run.result.draws["parents"].shape
    posterior = xr.Dataset(
        coords={"chain": range(chain_count), "draw": range(draw_count), "slot": range(slot_count)}
        | pairs,
        attrs={
            VERSION_ATTRIBUTE: FORMAT_VERSION,
            "inference_library": "grn-jax",
            "inference_library_version": __version__,
            "model": config.model_name,
            "model_definition": json.dumps(config.model_definition),
            "settings": json.dumps(asdict(config.settings), default=np.generic.item),
            "transform": trajectories.transform,
            "left_out": json.dumps(trajectories.left_out),
            "notes": json.dumps(data.notes + trajectories.notes),
            **run.report._asdict(),
        },
    )
    run.result.probability[:, np.isinf(candidates.factors)] = 1
    links = xr.Dataset(
        {
            "probability": (("chain", *_PAIR), run.result.probability),
            "mcse": (_PAIR, run.result.mcse.astype(np.float32)),
        },
        coords={"chain": range(chain_count), **pairs},
    )
    observed = xr.Dataset(
        {"expression": (("sample", "gene"), data.values)},
        coords={
            "gene": np.array(data.genes, dtype=object),
            "time": ("sample", data.times),
            "series": ("sample", np.array(data.series, dtype=object)),
            "replicate": ("sample", np.array(data.replicates, dtype=object)),
        },
    )
    if data.symbols:
        observed.coords["symbol"] = "gene", np.array(data.symbols, dtype=object)
    if data.conditions:
        observed.coords["condition"] = np.array(list(data.conditions), dtype=object)
        observed["conditions"] = (
            ("sample", "condition"),
            np.column_stack([*data.conditions.values()]),
        )
    steps = np.full(len(trajectories.times), np.nan)
    steps[trajectories.starts] = trajectories.steps
    measured = trajectories.observed & ~trajectories.knocked_out
    constant = xr.Dataset(
        {
            "prior_odds": (_PAIR, candidates.factors),
            "standardised": (("point", "target"), trajectories.values),
            "measured": (("point", "target"), measured.astype(np.int8)),
            "standardised_samples": (("sample", "target"), trajectories.samples),
            "sample_point": ("sample", trajectories.sample_points),
            "knocked_out": (("point", "target"), trajectories.knocked_out.astype(np.int8)),
            "step": ("point", steps),
            "centre": ("target", trajectories.centre),
            "scale": ("target", trajectories.scale),
        },
        coords={
            "time": ("point", trajectories.times),
            "series": ("point", trajectories.series.astype(object)),
            **pairs,
        },
    )
    if trajectories.kinds.any():
        constant["point_kind"] = "point", trajectories.kinds
    if candidates.known is not None:
        constant["known"] = _PAIR, candidates.known.astype(np.int8)
    groups = {
        "posterior": posterior,
        "links": links,
        "observed_data": observed,
        "constant_data": constant,
    }
    for name, own in run.datasets.items():
        coords = {axis: posterior[axis] for axis in posterior.coords if axis in own.dims}
        common = groups.get(name, xr.Dataset(coords=coords))
        groups[name] = common.assign(own.data_vars).assign_attrs(own.attrs)
    return xr.DataTree.from_dict(groups | split_link_draws(groups["posterior"]))
