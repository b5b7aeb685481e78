"""The sampler for links that are groups of coefficients with a slab each: splines and lassos."""

from functools import partial

import numpy as np
import xarray as xr

from grn_jax.backend.padding import VECTOR_WIDTH, round_up
from grn_jax.errors import InputError
from grn_jax.features.bases import count_functions, orthogonal_basis
from grn_jax.models import GroupLassoSlab, Model
from grn_jax.samplers.additive import data as additive_data
from grn_jax.samplers.additive import kernel
from grn_jax.samplers.common import exact
from grn_jax.samplers.common.datasets import build_exact_datasets
from grn_jax.samplers.common.visits import adapt_visit_counts
from grn_jax.samplers.protocol import (
    CostEstimate,
    Partitioned,
    ProblemShape,
    RunResult,
    SamplerInputs,
    SamplingAlgorithm,
    Window,
)

_MAX_DENSE_COEFFICIENTS = 1_000_000
_EM_STEP_COUNT = 24


def build_algorithm(model: Model) -> SamplingAlgorithm:
    return SamplingAlgorithm(
        estimate_cost=partial(_estimate_cost, model),
        prepare_data=partial(additive_data.prepare_data, model),
        init=partial(_init_chain, model),
        step=kernel.step,
        adapt=partial(_adapt, model),
        extract_draw=exact.extract_draw,
        build_datasets=partial(_build_datasets, model),
        log_density=kernel.compute_log_density,
    )


def _estimate_cost(model: Model, shape: ProblemShape) -> CostEstimate:
    """A rough fit to measured times."""
    target_count, regulator_count, transitions, _ = shape
    candidates, functions = round_up(regulator_count, VECTOR_WIDTH), count_functions(model)
    period = additive_data.choose_joint_period(regulator_count)
    work = 400 + functions**2 * (20 + transitions / 10) / period
    if not additive_data.scans_links(model):
        per_move = (
            functions if additive_data.uses_gram(model, candidates, transitions) else transitions
        )
        work += candidates * functions * (0.4 + (transitions + 12 * per_move) / 250)
    elif target_count * regulator_count * functions > _MAX_DENSE_COEFFICIENTS:
        raise InputError(
            f"Under the flat prior a draw holds every link's coefficients, and the limit is "
            f"{_MAX_DENSE_COEFFICIENTS // functions:,} pairs. "
            "Use the in-degree cap (group-lasso), or fewer regulators."
        )
    else:
        work += candidates * (20 + functions * (2 + transitions / 100))
    cost = exact.estimate_cost(shape, work, functions)
    return cost._replace(min_window_count=_EM_STEP_COUNT) if _learns_shrinkage(model) else cost


def _learns_shrinkage(model: Model) -> bool:
    return isinstance(model.slab, GroupLassoSlab) and model.slab.learn


def _init_chain(
    model: Model, rng: np.random.Generator, data: Partitioned
) -> tuple[Partitioned, Partitioned]:
    slot_count = data.per_target.link_log_odds.shape[1]
    if not additive_data.scans_links(model):
        slot_count = exact.count_initial_slots(model, slot_count, exact.INITIAL_SLOT_COUNT)
    (targets, log_odds), parameters = exact.init_chain(
        rng, data, slot_count, data.shared.regression.groups.basis.shape[1]
    )
    variance = getattr(model.slab, "scale", 0.1) ** 2
    targets = targets._replace(
        slots=targets.slots._replace(variances=np.ones(targets.slots.parents.shape)),
        fixed_variances=np.full(targets.fixed_coefficients.shape[:2], variance, float),
    )
    shrinkage = model.slab.shrinkage if isinstance(model.slab, GroupLassoSlab) else 1
    parameters.per_target["shrinkage"] = np.full(len(targets.noise_precision), shrinkage, float)
    return Partitioned(targets, log_odds), parameters


def _adapt(model: Model, parameters: Partitioned, window: Window, data: Partitioned) -> Partitioned:
    """One EM step for the group lasso: λ² = Σ (M + 1) / Σ τ², over the present groups.

    Absent groups only echo the prior. The chains are pooled, so that all sample one posterior.
    """
    parameters = adapt_visit_counts(parameters, window, data)
    if not _learns_shrinkage(model) or (means := window.fetch_means()) is None:
        return parameters
    assert isinstance(model.slab, GroupLassoSlab)
    square, group_count = parameters.per_target["shrinkage"] ** 2, means["group_count"]
    numerator = (count_functions(model) + 1) * group_count
    np.divide(numerator, means["variance_sum"], out=square, where=group_count > 0)
    shrinkage = np.clip(np.sqrt(square), *model.slab.bounds)
    return parameters._replace(per_target=parameters.per_target | {"shrinkage": shrinkage})


def _build_datasets(
    model: Model, result: RunResult, inputs: SamplerInputs
) -> dict[str, xr.Dataset]:
    basis = orthogonal_basis(inputs.trajectories, model)
    datasets = build_exact_datasets(model, result, inputs, basis)
    if isinstance(model.slab, GroupLassoSlab):
        datasets["links"]["shrinkage"] = "target", result.parameters["shrinkage"].astype(np.float32)
    return datasets
