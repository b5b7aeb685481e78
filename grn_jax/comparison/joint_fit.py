"""``compare_conditions``: one fit in which each link is shared, or belongs to one condition."""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from grn_jax.api import infer
from grn_jax.comparison.conditions import ConditionNames, resolve_conditions
from grn_jax.comparison.design import configure_joint_run
from grn_jax.comparison.differences import tabulate_differences
from grn_jax.data.cells import FilePath
from grn_jax.data.experiment import mark_knockouts, split_inputs
from grn_jax.data.expression import READING_OPTIONS, Expression, as_time_course
from grn_jax.data.subsets import restrict_options, select_samples
from grn_jax.errors import InferenceWarning, InputError
from grn_jax.files import check_writable
from grn_jax.files.names import COMPARISON_FILE
from grn_jax.files.run_directory import RunDirectory, check_output_file
from grn_jax.models import DEFAULT_MODEL, Kinetics, Model, resolve_model
from grn_jax.output.analyses import write_analysis
from grn_jax.posterior.provenance import RunRecorder
from grn_jax.preparation import describe_run, prepare_run
from grn_jax.run.driver import run_chains


def compare_conditions(
    data: Expression,
    a: ConditionNames,
    b: ConditionNames,
    model: str | Model = DEFAULT_MODEL,
    *,
    out: FilePath | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Return each link's probability of being in A only, in B only or in both, changes first.

    ``docs/validation.md`` describes the columns.

    Args:
        data: As for ``sample``. The comparison ignores the series of neither condition.
        a, b: A series, a list of series, or a part of their labels, as ``mock`` is of ``mock:1``.
        model: ``"kinetic"``, or another ``Model`` with ``Kinetics``.
        out: A directory into which to write the run of ``infer`` on ``data``, and the table.
        overwrite: Whether to replace what is in ``out``.
        progress: Whether to report on standard error.
        options: Those of ``sample``, except for steady states and a knockout panel.
    """
    name, model = resolve_model(model)
    if not isinstance(model.observation, Kinetics):
        raise InputError(f"The model {name} cannot compare conditions. Use the model kinetic.")
    for option in "steady_states", "knockout_panel":
        if options.get(option) is not None:
            raise InputError(f"A comparison takes no {option}: those samples have no condition.")
    options = {name: list(x) if isinstance(x, Iterator) else x for name, x in options.items()}
    course = as_time_course(data, **{name: options.get(name) for name in READING_OPTIONS})
    conditions = resolve_conditions(course, a, b)
    # Only the two conditions' part of these reaches the fit, so they are checked here.
    genes = split_inputs(course, options.get("inputs", ()))[0]
    mark_knockouts(options.get("knockouts") or {}, course.series, genes)
    if out is not None:
        input_paths = RunRecorder(data, options).input_paths
        RunDirectory(out).check_replaceable(overwrite, input_paths)
        check_writable(Path(out), [COMPARISON_FILE])
        check_output_file(Path(out, COMPARISON_FILE), overwrite, input_paths)

    subset = select_samples(
        course, np.isin(course.series, [*conditions[0].series, *conditions[1].series])
    )
    subset = replace(subset, steady_states=None)
    sampling = {name: x for name, x in options.items() if name not in READING_OPTIONS}
    pooled = prepare_run(subset, model, **restrict_options(sampling, subset))
    masks = np.array([np.isin(pooled.trajectories.series, x.series) for x in conditions])
    config = configure_joint_run(pooled, model, masks)
    if progress:
        print(describe_run(pooled), file=sys.stderr)
    run = run_chains(config, progress)
    if run.report.stopped_by == "interrupt":
        raise KeyboardInterrupt
    if run.report.stopped_by == "limit":
        warnings.warn(
            f"The comparison stopped at max_draws={run.report.sweeps}, with a largest standard "
            f"error of {run.report.largest_mcse:.3f}. Check the column mcse, or raise max_draws.",
            InferenceWarning,
            stacklevel=2,
        )
    table = tabulate_differences(run.result.draws, pooled, masks)
    table = table.assign(condition_a=conditions[0].label, condition_b=conditions[1].label)
    if out is not None:
        infer(data, model, out=out, overwrite=overwrite, progress=progress, **options)
        write_analysis(table, out, COMPARISON_FILE, course, overwrite)
    return table
