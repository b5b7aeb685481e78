"""From the names and values that a user gives to the values at which a simulation holds them."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.errors import InputError, quote_some
from grn_jax.posterior.containers import group
from grn_jax.prediction.dynamics import EXTRAPOLATION_RANGE, Baseline, Perturbations
from grn_jax.prediction.equations import Equations
from grn_jax.prediction.units import Values

type Names = str | Iterable[str] | None

KNOCKDOWN_FACTOR, OVEREXPRESSION_FACTOR = 0.5, 2.0
_MAX_STANDARDISED_VALUE = 1e6


def list_names(names: Names, argument: str) -> list[str]:
    if isinstance(names, Mapping) or not (names is None or isinstance(names, Iterable)):
        raise InputError(f"{argument} takes a name or a list of names, not {names!r}.")
    listed = [names] if isinstance(names, str) else [] if names is None else names
    return list(dict.fromkeys(map(str, listed)))


def build_perturbation(
    equations: Equations,
    baseline: Baseline,
    genes: Mapping[str, Names],
    expression: Mapping[str, float] | None,
    inputs: Mapping[str, float] | None,
) -> Perturbations:
    """``genes`` holds the names for ``knockout``, ``knockdown`` and ``overexpress``."""
    units = equations.units
    absent, typical = units.compute_knockout_values(), np.median(baseline.genes, 0)
    by_argument = {
        "knockout": absent,
        "knockdown": np.maximum(units.multiply(units.to_table(typical), KNOCKDOWN_FACTOR), absent),
        "overexpress": units.multiply(units.to_table(units.highest), OVEREXPRESSION_FACTOR),
    }
    assignments = [
        (index, by_argument[argument][index])
        for argument, names in genes.items()
        for index in equations.find_genes(list_names(names, argument), argument)
    ]
    given = _check_values(expression, "expression", -np.inf if units.is_signed else 0)
    assignments += zip(equations.find_genes(list(given), "expression"), given.values(), strict=True)
    values = np.full(len(equations.genes), np.nan)
    for index, value in assignments:
        if not (np.isnan(values[index]) or values[index] == value):
            raise InputError(
                f"The gene {equations.genes[index]!r} has two perturbations. Keep one."
            )
        values[index] = value
    input_values = _standardise_inputs(equations, _check_values(inputs, "inputs", -np.inf))
    if not assignments and np.isnan(input_values).all():
        raise InputError(
            "Name a perturbation: knockout, knockdown, overexpress, expression or inputs."
        )
    return _hold_values(equations, baseline, units.to_standardised(values)[None], input_values)


def build_knockouts(
    equations: Equations, baseline: Baseline, genes: NDArray[np.intp]
) -> Perturbations:
    """Return one perturbation for each index in ``genes``."""
    absent = equations.units.to_standardised(equations.units.compute_knockout_values())
    values = np.where(genes[:, None] == np.arange(len(absent)), absent, np.nan)
    return _hold_values(equations, baseline, values, np.full(len(equations.input_names), np.nan))


def _hold_values(
    equations: Equations, baseline: Baseline, genes: Values, inputs: Values
) -> Perturbations:
    """From standardised values of (perturbation, gene) and of (input,).

    An activity does not follow its transcript. Where the gene is held, the activity goes the same
    fraction of the way to just beyond its range as the gene does to a knockout or overexpression.
    """
    units, regulators = equations.units, equations.regulators
    if (np.abs(np.append(genes, inputs)) > _MAX_STANDARDISED_VALUE).any():
        raise InputError(
            f"A value is over {_MAX_STANDARDISED_VALUE:,.0f} standard deviations from the data."
        )
    typical, activity = np.median(baseline.genes, 0), np.median(baseline.sources, 0)
    highest = units.multiply(units.to_table(units.highest), OVEREXPRESSION_FACTOR)
    ends = units.to_standardised(np.array([units.compute_knockout_values(), highest]))
    distances = np.maximum(np.abs(ends - typical), 1e-6)
    fractions = ((genes - typical) / np.where(genes < typical, *distances))[:, regulators]
    below, above = np.abs(equations.constants.source_range - activity)[:, : len(regulators)]
    reach = np.where(fractions < 0, below, above) + EXTRAPOLATION_RANGE
    activities = np.where(
        equations.has_activity, activity[: len(regulators)] + fractions.clip(-1, 1) * reach, np.nan
    )
    sources = np.hstack([activities, np.tile(inputs, (len(genes), 1))])
    return Perturbations(np.float32(genes.T), np.float32(sources.T))


def _check_values(values: Mapping | None, argument: str, minimum: float) -> dict[str, float]:
    if not (values is None or isinstance(values, Mapping)):
        raise InputError(f"{argument} takes a mapping of names to values, not {values!r}.")
    for name, value in (values or {}).items():
        if not (isinstance(value, Real) and math.isfinite(value) and float(value) >= minimum):
            rule = "a finite number" + " of 0 or more" * (minimum == 0)
            raise InputError(f"{argument}[{name!r}] must be {rule}, not {value!r}.")
    return {str(name): float(value) for name, value in (values or {}).items()}


def _standardise_inputs(equations: Equations, inputs: dict[str, float]) -> Values:
    """(input,), with NaN for an input that keeps its baseline."""
    names, observed = equations.input_names, group(equations.idata, "observed_data")
    if unknown := [name for name in inputs if name not in names]:
        raise InputError(
            f"inputs names {quote_some(unknown)}, but the run's declared inputs are "
            f"{quote_some(names) or 'none'}."
        )
    values = np.full(len(names), np.nan)
    for name, value in inputs.items():
        if name in observed["gene"]:
            raw = pd.Series(observed["expression"].sel(gene=name).to_numpy())
        elif "conditions" in observed:
            raw = pd.Series(observed["conditions"].sel(condition=name.lower()).to_numpy())
        else:
            raise InputError(f"This run does not store the values of {name!r}. Run infer again.")
        values[names.index(name)] = (value - raw.mean()) / raw.std()
    return values
