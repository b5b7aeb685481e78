"""Synthetic results for the report's optional sections, in the shapes that real runs give."""

import json

import numpy as np
import pandas as pd
import xarray as xr

from grn_jax.data.time_course import KIND_NAMES, KNOCKOUT_PANEL, TIME_COURSE
from grn_jax.files import names as file_names
from grn_jax.models import resolve_model
from grn_jax.models.serialization import model_to_dict
from grn_jax.output.report.experiments import MAX_PREDICTED_KNOCKOUTS
from grn_jax.posterior.containers import datasets

DECAY_RATES = np.geomspace(0.05, 5, 6)
ACTIVITY_DEVIATION = 0.2


def add_evidence(idata, single_count, seed=0):
    """Return a result of ``simulate_posterior`` as a kinetic one with a prior network.

    Its last ``single_count`` samples become steady states and then knockouts of the regulators in
    turn. Every second target's probable links are known, and every second regulator has an
    activity.
    """
    rng, groups = np.random.default_rng(seed), datasets(idata)
    constant, posterior = groups["constant_data"], groups["posterior"]
    values = constant["standardised"].to_numpy()
    point_count, gene_count = values.shape
    regulator_count = constant.sizes["regulator"]
    kinds = np.zeros(point_count, np.int8)
    kinds[-single_count:] = 1 + 2 * np.arange(single_count) // single_count
    single_names = [f"{KIND_NAMES[kind]} {point}" for point, kind in enumerate(kinds)]
    series = np.where(kinds == TIME_COURSE, constant["series"], single_names)
    times = np.where(kinds == TIME_COURSE, constant["time"], 0)
    knocked_out, panel = np.zeros(values.shape, np.int8), np.flatnonzero(kinds == KNOCKOUT_PANEL)
    knocked_out[panel, np.arange(len(panel)) % regulator_count] = 1
    is_probable = groups["links"]["probability"][0].to_numpy() > 0.1
    known = is_probable & (np.arange(gene_count) % 2 == 0)[:, None]
    groups["constant_data"] = constant.assign(
        point_kind=("point", kinds),
        knocked_out=(("point", "target"), knocked_out),
        measured=(("point", "target"), 1 - knocked_out),
        known=(("target", "regulator"), known.astype(np.int8)),
    ).assign_coords(series=("point", series), time=("point", times))
    groups["observed_data"] = groups["observed_data"].assign_coords(
        series=("sample", series), time=("sample", times)
    )

    has_activity = np.arange(regulator_count) % 2 == 0
    proteins = values.astype(np.float32)
    proteins[:, np.flatnonzero(has_activity)] = rng.normal(size=(point_count, has_activity.sum()))
    trace, shape = ("chain", "draw", "target"), (*posterior["n_links"].shape, gene_count)
    groups["posterior"] = posterior.assign(
        noise_precision=(trace, np.ones(shape, np.float32))
    ).assign_attrs(
        model="kinetic", model_definition=json.dumps(model_to_dict(resolve_model("kinetic")[1]))
    )
    groups["kinetic"] = xr.Dataset(
        {
            "protein": (("point", "target"), proteins),
            "has_activity": ("regulator", has_activity.astype(np.int8)),
            "activity_sd": ("regulator", np.full(regulator_count, ACTIVITY_DEVIATION)),
            "hub_rate": ("regulator", is_probable.mean(0)),
            "decay_rate": ("level", DECAY_RATES),
            "level_index": (trace, rng.integers(2, 4, shape, np.int16)),
            "input_values": (("point", "input"), np.empty((point_count, 0))),
            "input_parents": ((*trace, "input_slot"), np.full((*shape, 1), -1, np.int16)),
            "input_coefficients": ((*trace, "input_slot"), np.zeros((*shape, 1), np.float32)),
        },
        {axis: posterior[axis] for axis in (*trace, "regulator")},
        {"protein_lag": 0.5, "likelihood_power": 0.5, "median_step": 1.0},
    )
    return xr.DataTree.from_dict(groups)


def simulate_analyses(network, seed=0):
    """Return the tables of all four analyses, by their file names."""
    rng, constant = np.random.default_rng(seed), network.source["constant_data"]
    genes, regulators = (constant[role].to_numpy() for role in ("target", "regulator"))
    experiments = pd.DataFrame(
        {
            "knockout": regulators,
            "information": np.sort(rng.exponential(5, len(regulators)))[::-1],
            "best_time": np.resize([2.0, np.inf], len(regulators)),
            "tells_apart": np.resize([" / ".join(regulators[:2]), ""], len(regulators)),
            "responding_genes": rng.exponential(10, len(regulators)),
        }
    )
    index = pd.MultiIndex.from_product([regulators[:MAX_PREDICTED_KNOCKOUTS], genes])
    change = rng.laplace(0, 0.3, len(index))
    predictions = index.to_frame(index=False, name=["knockout", "gene"]).assign(
        baseline=8.0,
        predicted=8 + change,
        low=7.5 + change,
        high=8.5 + change,
        probability_up=(1 + np.tanh(3 * change)) / 2,
        change=change,
    )
    links = network.links
    differences = links[["regulator", "target"]].assign(
        status=np.resize(["A only", "both", "uncertain", "regulator constant in B"], len(links)),
        probability_changed=np.resize([0.95, 0.05, 0.5, 0.4], len(links)),
        effect_a=links["effect"],
        effect_b=0.0,
        difference=-links["effect"],
        difference_low=-links["effect"] - 0.2,
        difference_high=-links["effect"] + 0.2,
        condition_a="1",
        condition_b="2",
    )
    scores = pd.DataFrame(
        {
            "model": ["kinetic", "own dynamics", "last value"],
            "rmse": [0.6, 0.7, 0.8],
            "coverage": [0.9, 0.88, 0.93],
            "gain": [0.265, 0, -0.306],
            "gain_se": [0.04, 0, 0.05],
            "verdict": ["gain", "baseline", "baseline"],
        }
    ).assign(value_count=10 * len(genes), level=0.9, held_out="times", fold_count=3)
    return {
        file_names.EXPERIMENTS_FILE: experiments,
        file_names.KNOCKOUTS_FILE: predictions,
        file_names.COMPARISON_FILE: differences,
        file_names.CROSS_VALIDATION_FILE: scores,
    }
