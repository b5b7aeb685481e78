"""From a user's request to all that a run needs. Bad input is refused here, before any work."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from grn_jax.data.candidates import Links, Names, find_candidates
from grn_jax.data.description import describe_data
from grn_jax.data.evidence import SteadySources, join_evidence
from grn_jax.data.experiment import Columns, Knockouts
from grn_jax.data.expression import READING_OPTIONS, Expression, as_time_course
from grn_jax.data.rules import CURRENT_RULES, PreparationRules
from grn_jax.data.time_course import TimeCourse
from grn_jax.data.trajectories import GapPolicy, prepare
from grn_jax.errors import InferenceWarning, InputError, quote_some
from grn_jax.models import Kinetics, Model, SmoothBasis, resolve_model
from grn_jax.models.serialization import model_to_dict
from grn_jax.run.config import RunConfig, configure_run
from grn_jax.run.settings import Settings
from grn_jax.samplers.selection import select_sampler


def prepare_run(
    expression: Expression | None,
    model: str | Model,
    rules: PreparationRules = CURRENT_RULES,
    /,
    *,
    regulators: Names | None = None,
    force_on: Links = (),
    force_off: Links = (),
    prior_odds: Links = (),
    prior_network: Links = (),
    transform: str = "auto",
    keep: int | None = None,
    inputs: Columns = (),
    knockouts: Knockouts | None = None,
    steady_states: SteadySources = None,
    knockout_panel: SteadySources = None,
    **options: Any,
) -> RunConfig:
    reading = {name: options.pop(name, None) for name in READING_OPTIONS}
    settings = Settings(**options)
    name, model = resolve_model(model)
    if inputs and not model.shifts:
        raise InputError(f"The model {name} takes no inputs. Use kinetic, or keep them as genes.")
    data, panel_knockouts = _read_evidence(
        expression, name, model, reading, transform, steady_states, knockout_panel, rules
    )
    if isinstance(model.observation, Kinetics) and data.kinds is not None:
        model = replace(
            model, observation=model.observation.add_steady_states(not data.kinds.all())
        )
    force_on = list(force_on) if isinstance(force_on, Iterator) else force_on  # read twice
    trajectories = prepare(
        data,
        transform,
        stabilise=isinstance(model.basis, SmoothBasis),
        gaps=_choose_gap_policy(model),
        keep=keep,
        inputs=inputs,
        knockouts={**(knockouts or {}), **panel_knockouts},
        force_on=force_on,
        rules=rules,
    )
    knowledge = regulators, force_on, force_off, prior_odds, prior_network
    candidates = find_candidates(
        trajectories.genes, trajectories.left_out, *knowledge, aliases=data.list_aliases()
    )
    config = configure_run(
        select_sampler(model), name, model_to_dict(model), data, trajectories, candidates, settings
    )
    for note in trajectories.notes:
        warnings.warn(note, InferenceWarning, stacklevel=3)
    return config


def _read_evidence(
    expression: Expression | None,
    name: str,
    model: Model,
    reading: dict[str, Any],
    transform: str,
    steady_states: SteadySources,
    knockout_panel: SteadySources,
    rules: PreparationRules,
) -> tuple[TimeCourse, dict[str, list[str]]]:
    if not isinstance(model.observation, Kinetics):
        for option, given in ("steady_states", steady_states), ("knockout_panel", knockout_panel):
            if given is not None:
                raise InputError(
                    f"The model {name} cannot use {option} (--{option.replace('_', '-')}). "
                    "Use the model kinetic."
                )
        if expression is not None:
            return as_time_course(expression, **reading), {}
    shared = {option: reading[option] for option in ("genes_in", "duplicates")}
    if expression is None and (unused := [x for x in reading.keys() - shared if reading[x]]):
        raise InputError(f"{quote_some(sorted(unused))} needs a time course, and none was given.")
    course = None if expression is None else as_time_course(expression, **reading)
    if course is not None and not rules.joins_sheet_steady_states:
        course = replace(course, steady_states=None)
    return join_evidence(course, steady_states, knockout_panel, transform, **shared)


def _choose_gap_policy(model: Model) -> GapPolicy:
    if isinstance(model.observation, Kinetics):
        return "keep"
    return "bridge" if model.has_latent_states else "cut"


def describe_run(config: RunConfig) -> str:
    gene_count, regulator_count = config.candidates.factors.shape
    return (
        f"{describe_data(config.data)}\n"
        f"Model: {config.model_name}, on {gene_count:,} genes with {regulator_count:,} "
        f"regulator(s).\nTransform: {config.trajectories.transform}."
    )
