"""Monte Carlo EM for what the targets share, from statistics that pool all chains.

A sampled hub rate would let each chain keep its own hub. Fitted once in warm-up, the parameters
make the targets independent, so seeds agree and each target can get the visits that it needs.
"""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, expit, logit, ndtri, softmax

from grn_jax.models import HubPrior, Kinetics, LearnedSlab, Model, kinetics
from grn_jax.samplers.common.link_prior import FORCED_LOG_ODDS
from grn_jax.samplers.common.visits import init_visit_counts
from grn_jax.samplers.kinetic.data import KineticDesign
from grn_jax.samplers.protocol import Partitioned, Window

WINDOW_COUNT = 20
# Until the levels and the trends settle, a link would stand in for them.
_LINK_FREE_WINDOW_COUNT = 3
_MAX_STEP_SIZE, _STEP_SIZE_SCALE = 0.7, 3.0
_CONCENTRATIONS = np.geomspace(kinetics.MIN_HUB_CONCENTRATION, kinetics.MAX_HUB_CONCENTRATION, 14)
_NORMAL_QUANTILES = ndtri((np.arange(16) + 0.5) / 16)
_INPUT_PSEUDOCOUNTS, _INPUT_VARIANCES, _INPUT_RATES = np.array([*kinetics.INPUT_PRIORS.values()]).T
# A level that a target never took is still proposed.
_PROPOSAL_FLOOR = 0.2
_FIT_VARIANCE_FACTOR = 1.0

type Parameters = dict[str, NDArray]


def init_parameters(model: Model, data: Partitioned) -> Partitioned:
    assert isinstance(model.observation, Kinetics) and isinstance(model.slab, LearnedSlab)
    (targets, design), columns = data, data.shared.config.columns
    level_count = math.prod(model.observation.grid_shape)
    rates = _select_kinds(_INPUT_RATES, design) @ design.input_kinds
    rates[: columns.regulator_count] = 0.5 / columns.regulator_count
    own = init_visit_counts(targets.is_real) | {
        "expected": (rates * (targets.link_log_odds > -np.inf)).astype(np.float32),
        "level_proposal": np.full((len(targets.is_real), level_count), 1 / level_count),
    }
    shared = {
        "slab_precision": 1 / np.array(model.slab.rates[: columns.function_count]),
        "slab_mean": np.array(model.observation.slab_mean),
        "input_variance": _select_kinds(_INPUT_VARIANCES, design),
        "level_weights": np.full(level_count, 1 / level_count),
        "noise_rate": np.array(model.noise.rate * (5 if model.noise.learn else 1)),
        "log_hub_concentration": np.array(np.log(5)),
        "hub_weight": np.array(1.0),
        "log_rate_variance": np.zeros(columns.regulator_count),
        "protein_lag": design.protein_lag,
        "protein_delay": design.protein_delay,
        "likelihood_power": design.likelihood_power,
    }
    own["rate_log_odds"] = _compute_rate_log_odds(
        model, own["expected"], shared, data, has_links=False
    )
    return Partitioned(own, shared)


def _select_kinds(values: NDArray, design: KineticDesign) -> NDArray:
    return values[: len(design.input_kinds)]


def adapt(model: Model, parameters: Partitioned, window: Window, data: Partitioned) -> Partitioned:
    own, shared = dict(parameters.per_target), dict(parameters.shared)
    linked_count = window.number - _LINK_FREE_WINDOW_COUNT * window.total // WINDOW_COUNT
    if (means := window.fetch_means()) is not None:
        step_size = min(_MAX_STEP_SIZE, _STEP_SIZE_SCALE / max(linked_count, 1))
        for current, estimates in zip(
            (own, shared), _maximize(model, parameters, means, data, linked_count > 0), strict=True
        ):
            for name, estimate in estimates.items():
                current[name] = current[name] + step_size * (estimate - current[name])
    own["rate_log_odds"] = _compute_rate_log_odds(
        model, own["expected"], shared, data, linked_count >= 0
    )
    return Partitioned(own, shared)


def _maximize(
    model: Model, parameters: Partitioned, means: Parameters, data: Partitioned, has_links: bool
) -> tuple[Parameters, Parameters]:
    """The M step: the estimates for each target, and the shared ones."""
    assert isinstance(model.observation, Kinetics)
    is_real, design = data.per_target.is_real, data.shared
    regulator_count, expected = design.config.columns.regulator_count, means["probability"].copy()
    level_weights = means["level"][is_real].sum(0) + kinetics.LEVEL_PSEUDOCOUNT
    level_weights /= level_weights.sum()
    input_counts = design.input_kinds @ expected.sum(0)
    shared = {
        "level_weights": level_weights,
        "input_variance": (
            means["input_squares"].sum(0) + 2 * _select_kinds(_INPUT_VARIANCES, design)
        )
        / (input_counts + 2),
        "hub_weight": _estimate_hub_weight(model.observation, means["level"][is_real].mean(0)),
    }
    if model.noise.learn:
        rate = model.noise.shape / means["noise_precision"][is_real].mean()
        shared["noise_rate"] = np.maximum(rate, model.noise.rate)
    if has_links:
        links = expected[is_real, :regulator_count]
        shared |= _estimate_slab(model, means, links.sum())
        shared["log_hub_concentration"] = _estimate_log_concentration(links)
        before = parameters.per_target["expected"][is_real, :regulator_count]
        pseudocount = _get_concentration(parameters.shared)
        change = np.log((pseudocount + links.sum(0)) / (pseudocount + before.sum(0)))
        shared["log_rate_variance"] = change**2
    else:
        expected[:, :regulator_count] = parameters.per_target["expected"][:, :regulator_count]
    proposal = means["level"] + _PROPOSAL_FLOOR * level_weights
    return {"expected": expected, "level_proposal": proposal}, shared


def _estimate_slab(model: Model, means: Parameters, link_count: float) -> Parameters:
    """The posterior means of the slope's mean, and of each function's precision."""
    assert isinstance(model.observation, Kinetics) and isinstance(model.slab, LearnedSlab)
    total, squares = means["slope_sum"].sum(), means["link_squares"].sum(0).astype(float)
    prior_count = kinetics.SLAB_MEAN_PRIOR_COUNT
    mean = (total + prior_count * model.observation.slab_mean) / (link_count + prior_count)
    squares[0] = max(squares[0] - 2 * mean * total + link_count * mean**2, 0)
    precision = (1 + link_count / 2) / (np.array(model.slab.rates[: len(squares)]) + squares / 2)
    precision[0] = min(precision[0], model.slab.largest)
    return {"slab_mean": mean, "slab_precision": precision}


def _estimate_log_concentration(probability: NDArray) -> NDArray:
    """The posterior mean of log a, where out-degrees are beta-binomial.

    Links of different targets are independent, so each degree's quantiles stand for its draws.
    """
    target_count, mean = len(probability), probability.sum(0, float)
    deviation = np.sqrt((probability * (1 - probability)).sum(0, float).clip(0))
    degrees = (mean + deviation * _NORMAL_QUANTILES[:, None]).clip(0, target_count)
    rate = np.clip(mean.mean() / target_count, 1e-4, 0.5)
    a = _CONCENTRATIONS[:, None, None]
    b = a * (1 - rate) / rate
    log_likelihood = (betaln(a + degrees, b + target_count - degrees) - betaln(a, b)).mean(1).sum(1)
    return np.asarray(softmax(log_likelihood) @ np.log(_CONCENTRATIONS))


def _estimate_hub_weight(assumptions: Kinetics, level_shares: NDArray) -> NDArray:
    """1, falling to 0 as unmeasured drives take over the targets' variance.

    A hub would then stand in for such a drive, and push all other regulators down the ranking.
    """
    grids = assumptions.decay_rates, *assumptions.variance_grids
    drive_share = level_shares @ [q / (1 + r + q) for _, r, q, *_ in product(*grids)]
    return np.asarray(np.clip(1.5 - 2 * drive_share, 0, 1))


def _get_concentration(shared: Parameters) -> NDArray:
    return np.asarray(kinetics.HUB_CONCENTRATION_FACTOR * np.exp(shared["log_hub_concentration"]))


def _compute_rate_log_odds(
    model: Model, expected: NDArray, shared: Parameters, data: Partitioned, has_links: bool
) -> NDArray[np.float32]:
    """(target, candidate): beta-binomial rates from the expected number of *other* targets."""
    assert isinstance(model.links, HubPrior)
    (targets, design), regulator_count = data, data.shared.config.columns.regulator_count
    target_count, other_counts = targets.is_real.sum(), np.maximum(expected.sum(0) - expected, 0)
    pseudocounts, initial_rates = (
        (_select_kinds(values, design) @ design.input_kinds).astype(np.float32)
        for values in (_INPUT_PSEUDOCOUNTS, _INPUT_RATES)
    )
    rates = (pseudocounts + other_counts) / np.float32(
        kinetics.INPUT_RATE_PRIOR_COUNT + target_count
    )
    np.copyto(rates, initial_rates, where=pseudocounts == 0)

    degree = expected[:, :regulator_count].sum() / target_count
    mean_rate = (
        np.clip(degree, kinetics.MIN_MEAN_PARENTS, model.links.most_parents) / regulator_count
    )
    a, weight = float(_get_concentration(shared)), float(shared["hub_weight"])
    hub_rates = (a + other_counts[:, :regulator_count]) / float(a / mean_rate + target_count)
    max_rate = max(model.links.largest_rate, min(2 / regulator_count, 0.5))
    rates[:, :regulator_count] = np.minimum(weight * hub_rates + (1 - weight) * mean_rate, max_rate)
    log_odds = logit(rates.clip(1e-12, 0.9))
    if not has_links:
        is_forced = targets.link_log_odds[:, :regulator_count] >= FORCED_LOG_ODDS
        log_odds[:, :regulator_count] = np.where(is_forced, 0, -np.inf)
    return np.asarray(log_odds, np.float32)


def compute_fit_variance(parameters: Parameters, probability: NDArray) -> NDArray[np.float64]:
    """(target, regulator): the variance that the error of the fitted rates gives each link.

    A change δ of its log odds moves a probability by p (1 - p) δ.
    """
    variance = _FIT_VARIANCE_FACTOR * parameters["log_rate_variance"]
    links = probability[:, : len(variance)].clip(0, 1)
    return np.asarray((links * (1 - links)) ** 2 * variance)


def compute_hub_rates(parameters: Parameters, is_free: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each regulator's fitted prior rate, averaged over its free links."""
    rates = expit(parameters["rate_log_odds"][:, : is_free.shape[1]])
    return np.asarray((rates * is_free).sum(0) / np.maximum(is_free.sum(0), 1))
