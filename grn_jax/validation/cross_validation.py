"""``cross_validate``: fit each model to each fold, and score its forecasts beside the baselines."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from grn_jax.data.cells import FilePath
from grn_jax.data.depth import estimate_depth
from grn_jax.data.experiment import mark_knockouts, split_inputs
from grn_jax.data.expression import READING_OPTIONS, Expression, as_time_course
from grn_jax.data.subsets import restrict_options, select_knockouts
from grn_jax.data.time_course import TimeCourse
from grn_jax.data.trajectories import prepare
from grn_jax.data.transforms import choose_transform
from grn_jax.errors import InferenceWarning, InputError, quote_some
from grn_jax.files.names import CROSS_VALIDATION_FILE
from grn_jax.models import DEFAULT_MODEL, Kinetics, Model, resolve_model
from grn_jax.output.analyses import check_analysis_output, write_analysis
from grn_jax.posterior.assemble import assemble
from grn_jax.posterior.containers import get_draws
from grn_jax.posterior.findings import check_level
from grn_jax.posterior.forecasts import thin_draws
from grn_jax.posterior.provenance import RunRecorder
from grn_jax.preparation import prepare_run
from grn_jax.run.driver import run_chains
from grn_jax.samplers.protocol import EMPTY
from grn_jax.validation.autoregressive import forecast_autoregressive
from grn_jax.validation.baselines import forecast_last_value, forecast_own_dynamics
from grn_jax.validation.folds import Fold, resolve_mode, split_folds
from grn_jax.validation.held_out import Forecast, HeldOut, standardize_test_samples
from grn_jax.validation.kinetic import forecast_kinetic
from grn_jax.validation.scores import (
    BASELINES,
    LAST_VALUE,
    OWN_DYNAMICS,
    WITHOUT_LINKS,
    summarize_errors,
    tabulate_errors,
)

type Models = str | Model | Iterable[str | Model] | Mapping[str, str | Model]

# A score averages over all genes, so it needs far fewer draws than a link's probability does.
_DEFAULT_CHAIN_COUNT, _DEFAULT_DRAW_COUNT, _FORECAST_DRAW_COUNT = 2, 64, 32
_PREPARATION_OPTIONS = "transform", "keep", "inputs", "knockouts", "force_on"


def cross_validate(
    data: Expression,
    models: Models = DEFAULT_MODEL,
    *,
    hold_out: str = "auto",
    folds: int | None = None,
    level: float = 0.9,
    out: FilePath | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Score each model's one-step forecasts of held-out samples, beside two without a network.

    The result has one row for each model and baseline, with the lowest ``rmse`` first.
    ``docs/validation.md`` describes its columns.

    Args:
        data: As for ``sample``.
        models: Presets' names or ``Model`` objects, or a mapping from labels to those.
        hold_out: ``"series"`` or ``"times"``. By default, series where there are 3 or more.
        folds: The largest number of fits of each model: by default 5 for series, and 3 for times.
        level: The probability of the intervals whose ``coverage`` is reported.
        out: A directory into which to write the table. If it holds a run, that must be of ``data``.
        overwrite: Whether to replace an existing table.
        progress: Whether to report on standard error.
        options: Those of ``sample``. By default each fit has 2 chains of 64 draws.
    """
    check_level(level)
    labelled, input_paths = _label_models(models), RunRecorder(data, options).input_paths
    data = as_time_course(data, **{name: options.pop(name, None) for name in READING_OPTIONS})
    mode, options = resolve_mode(data, hold_out), _complete_options(options)
    splits = split_folds(data, mode, folds)
    if out is not None:
        check_analysis_output(out, CROSS_VALIDATION_FILE, data, overwrite, input_paths)
    for model in labelled.values():
        prepare_run(data, model, **options)  # refuses bad options, and warns once

    tables = []
    for number, fold in enumerate(splits, 1):
        if progress:
            print(f"Fold {number} of {len(splits)}, holding out {mode}.", file=sys.stderr)
        try:
            with warnings.catch_warnings(action="ignore", category=InferenceWarning):
                forecasts = forecast_fold(fold, labelled, options, progress)
        except InputError as error:
            raise InputError(f"In the training samples of fold {number}: {error}") from None
        is_scored = _find_scored_values(forecasts[OWN_DYNAMICS][0], data, options)
        tables.append(tabulate_errors(forecasts, is_scored, level))
    table = summarize_errors(tables, _compute_deviations(data, options))
    table = table.assign(level=level, held_out=mode, fold_count=len(splits))
    table = table.sort_values("rmse", ignore_index=True)
    if out is not None:
        write_analysis(table, out, CROSS_VALIDATION_FILE, data, overwrite)
    return table


def forecast_fold(
    fold: Fold, models: Mapping[str, Model], options: dict[str, Any], progress: bool
) -> dict[str, tuple[HeldOut, Forecast]]:
    """Return each baseline's and model's forecasts, with the test points on their scale."""
    options = restrict_options(options, fold.training)
    preparation = {name: options[name] for name in _PREPARATION_OPTIONS if name in options}
    reference = standardize_test_samples(
        fold, prepare(fold.training, stabilise=True, gaps="keep", **preparation)
    )
    own_forecast = forecast_own_dynamics(reference)
    forecasts = {
        LAST_VALUE: (reference, forecast_last_value(reference)),
        OWN_DYNAMICS: (reference, own_forecast),
    }
    for label, model in models.items():
        config = prepare_run(fold.training, model, **options)
        run = run_chains(config, progress)
        if run.report.stopped_by == "interrupt":
            raise KeyboardInterrupt
        idata = assemble(run, config)
        held_out = standardize_test_samples(
            fold._replace(training=config.data), config.trajectories
        )
        forecast = partial(forecast_autoregressive, idata, held_out)
        if isinstance(model.observation, Kinetics):
            is_same_scale = np.array_equal(held_out.values, reference.values, equal_nan=True)
            regulators = own_forecast if is_same_scale else forecast_own_dynamics(held_out)
            forecast = partial(forecast_kinetic, idata, held_out, regulators)
        draws = thin_draws(get_draws(idata), _FORECAST_DRAW_COUNT)
        without_links = draws.assign(parents=xr.full_like(draws["parents"], EMPTY))
        forecasts[label] = held_out, forecast(draws)
        forecasts[label + WITHOUT_LINKS] = held_out, forecast(without_links)
    return forecasts


def _label_models(models: Models) -> dict[str, Model]:
    if isinstance(models, Mapping):
        labelled = {str(label): resolve_model(model)[1] for label, model in models.items()}
    else:
        listed = list(map(resolve_model, [models] if isinstance(models, str | Model) else models))
        if len(labelled := dict(listed)) < len({model for _, model in listed}):
            raise InputError("Several models are named 'custom'. Give models as {label: model}.")
    if not labelled or labelled.keys() & BASELINES:
        raise InputError(f"models must hold a model, and no label among {quote_some(BASELINES)}.")
    return labelled


def _complete_options(options: dict[str, Any]) -> dict[str, Any]:
    """Add the default run length. Every fold reads the options, so iterators become lists."""
    options = {
        name: list(value) if isinstance(value, Iterator) else value
        for name, value in options.items()
        if value is not None
    }
    has_length = options.keys() & {"precision", "max_draws"}
    length = {} if has_length else {"draws": _DEFAULT_DRAW_COUNT}
    return {"chains": _DEFAULT_CHAIN_COUNT} | length | options


def _find_scored_values(
    held_out: HeldOut, data: TimeCourse, options: dict[str, Any]
) -> NDArray[np.bool_]:
    """A value is scored if it is held out, follows one of its gene, and is not knocked out."""
    is_measured = pd.DataFrame(~np.isnan(held_out.values))
    is_scored = is_measured & (is_measured.groupby(held_out.series).cumsum() > 1)
    knockouts = select_knockouts(options.get("knockouts", {}), held_out.series)
    knocked_out = mark_knockouts(knockouts, held_out.series, data)
    knocked_out = knocked_out[:, pd.Index(data.genes).get_indexer(held_out.genes)]
    return is_scored.to_numpy() & held_out.is_held_out[:, None] & ~knocked_out


def _compute_deviations(data: TimeCourse, options: dict[str, Any]) -> pd.Series:
    """Return each gene's standard deviation over all samples. It only weights the scores."""
    data = split_inputs(data, options.get("inputs", ()))[0]
    values = data.values
    if choose_transform(data, options.get("transform", "auto"), stabilise=False) == "counts":
        values = values / estimate_depth(values)[:, None]
    return pd.DataFrame(values, columns=list(data.genes)).std()
