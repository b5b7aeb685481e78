"""The predicted response of every gene to a perturbation."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtri

from grn_jax.errors import InputError
from grn_jax.posterior.containers import InferenceData, has_time_course
from grn_jax.posterior.findings import check_level
from grn_jax.prediction.baselines import estimate_baseline
from grn_jax.prediction.dynamics import (
    Baseline,
    Draw,
    Perturbations,
    interpolate_baseline,
    simulate_changes,
)
from grn_jax.prediction.equations import Equations
from grn_jax.prediction.panel import condition_on_panel, is_within_panel
from grn_jax.prediction.perturbations import Names, build_perturbation, list_names
from grn_jax.prediction.units import Units, Values

DRAW_COUNT = 256
MAX_STEP_COUNT = 1000
MAX_ROW_COUNT = 250_000
# Simulations miss 0.7 links a gene. More are needed for intervals to cover the genes that change.
_UNSEEN_RATE = 1.3
_NEGLIGIBLE_CHANGE = 1e-3
# Of float32 on the standardised scale. A knocked-out gene is at 0, not near it.
_ROUNDING_ERROR = 1e-5


def predict_response(
    result: InferenceData,
    knockout: Names = None,
    *,
    knockdown: Names = None,
    overexpress: Names = None,
    expression: Mapping[str, float] | None = None,
    inputs: Mapping[str, float] | None = None,
    times: Iterable[float] | None = None,
    series: Names = None,
    level: float = 0.9,
    seed: int = 0,
) -> pd.DataFrame:
    """Predict every gene after one perturbation, in the units of the user's table.

    The columns are ``gene``, ``baseline``, ``predicted`` with the ``low`` and ``high`` ends of its
    interval, ``probability_up`` (0.5 is no direction) and ``change``. The perturbations combine.

    Args:
        result: A run of the model ``kinetic``.
        knockout, knockdown, overexpress: Genes to hold at no transcript, at half their baseline,
            or at twice their highest value in the data.
        expression: ``{gene: value}`` to hold, in the table's units.
        inputs: ``{input: value}`` for the run's declared inputs.
        times: Since the perturbation, in the data's unit; adds the column ``time``. Without it,
            the prediction is the new steady state.
        series: The conditions to start from; adds the column ``series``. With ``times``, the
            baseline is then that series' measured path. By default it is the data's median.
        level: The probability of the interval.
        seed: Fixes the random numbers.
    """
    check_level(level)
    equations = Equations(result)
    labels = list_names(series, "series")
    checked_times = _check_times(times, equations, max(len(labels), 1))
    steps = None if checked_times is None else checked_times / equations.median_step
    rng = create_generator(seed)
    draw_sets = [equations.sample_draws(DRAW_COUNT, rng, rate) for rate in (0, _UNSEEN_RATE)]
    genes = {"knockout": knockout, "knockdown": knockdown, "overexpress": overexpress}
    genes = {argument: list_names(names, argument) for argument, names in genes.items()}
    tables = []
    for label in list[str | None](labels) or [None]:
        baseline = estimate_baseline(equations, label, as_path=steps is not None)
        perturbation = build_perturbation(equations, baseline.values, genes, expression, inputs)
        fitted, uncertain = (
            _simulate(equations, draws, baseline.values, perturbation, steps, rng)
            for draws in draw_sets
        )
        # Unseen links have no sign, so they only widen the intervals, as the baseline's error does.
        normals = ndtri((rng.permutation(DRAW_COUNT)[:, None] + 0.5) / DRAW_COUNT)
        is_free = np.isnan(perturbation.genes[:, 0])
        limits = np.where(is_free, equations.constants.gene_limits, [[-np.inf], [np.inf]])
        fitted_limits = limits
        if is_within_panel(equations, perturbation):
            fitted_limits = np.where(is_free, equations.constants.gene_range, limits)
        for index, step in enumerate([0.0] if steps is None else steps):
            start = np.array(interpolate_baseline(baseline.values, step).genes[0], float)
            noisy = start + uncertain[:, index] + is_free * normals * baseline.error
            samples = (start + fitted[:, index]).clip(*fitted_limits), noisy.clip(*limits)
            table = _summarize(equations.units, start, *samples, uncertain[:, index], level)
            keys = {
                "series": label,
                "time": None if checked_times is None else checked_times[index],
            }
            keys = {"gene": equations.genes} | {k: v for k, v in keys.items() if v is not None}
            tables.append(pd.DataFrame(keys | table))
    return pd.concat(tables, ignore_index=True)


def sort_by_response(prediction: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with the surest direction first, and of those the largest changes."""
    width = (prediction["high"] - prediction["low"]).clip(lower=np.finfo(np.float32).tiny)
    certainty = (prediction["probability_up"] - 0.5).abs().round(2)
    return prediction.iloc[np.lexsort((-prediction["change"].abs() / width, -certainty))]


def create_generator(seed: int) -> np.random.Generator:
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"seed must be an integer of 0 or more, not {seed!r}.")
    return np.random.default_rng(seed)


def _check_times(
    times: Iterable[float] | None, equations: Equations, series_count: int
) -> Values | None:
    """Return the distinct times in rising order."""
    if times is None:
        return None
    if not has_time_course(equations.idata):
        raise InputError("times needs a run with a time course: this one has no decay rates.")
    latest = MAX_STEP_COUNT * equations.median_step
    try:
        values = np.unique(np.array(list(times) if np.iterable(times) else times, float))
    except (TypeError, ValueError):
        values = np.array([])
    if isinstance(times, str) or not (len(values) and values[0] >= 0 and values[-1] <= latest):
        raise InputError(f"times must be one or more numbers from 0 to {latest:g}.")
    if (row_count := len(values) * len(equations.genes) * series_count) > MAX_ROW_COUNT:
        raise InputError(
            f"The prediction would have {row_count:,} rows, and the limit is {MAX_ROW_COUNT:,}. "
            "Ask for fewer times or series."
        )
    return values


def _simulate(
    equations: Equations,
    draws: Draw,
    baseline: Baseline,
    perturbation: Perturbations,
    steps: Values | None,
    rng: np.random.Generator,
) -> Values:
    """Return the standardised changes as (draw, time, gene)."""
    arguments = equations.constants, baseline, perturbation, steps, equations.delay_count
    changes = np.asarray(simulate_changes(draws, *arguments))[..., 0]
    conditioned = condition_on_panel(equations, draws, perturbation, steps, changes, rng)
    return np.where(np.isnan(perturbation.genes[:, 0]) & ~baseline.is_held, conditioned, changes)


def _summarize(
    units: Units, start: Values, fitted: Values, noisy: Values, changes: Values, level: float
) -> dict[str, Values]:
    """From standardised draws of (draw, gene): for the mean, the interval and the direction."""
    resolution = units.to_table(units.to_standardised(np.zeros_like(start)) + _ROUNDING_ERROR)
    before, fitted, noisy = (
        np.where(np.abs(values) > resolution, values, 0)
        for values in map(units.to_table, (start, fitted, noisy))
    )
    change = (fitted - before).mean(0)
    predicted = np.where(fitted.any(0), before + change, 0)
    low, high = np.quantile(noisy, [(1 - level) / 2, (1 + level) / 2], 0)
    signs = np.sign(changes) * (np.abs(changes) > _NEGLIGIBLE_CHANGE)
    return {
        "baseline": before,
        "predicted": predicted,
        "low": np.minimum(low, predicted),
        "high": np.maximum(high, predicted),
        "probability_up": (1 + signs.mean(0, float)) / 2,
        "change": change,
    }
