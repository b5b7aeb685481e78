"""The sections for tables that are computed after a run, and directions to the missing ones."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import pandas as pd

from grn_jax.data.time_course import TIME_COURSE
from grn_jax.errors import InputError
from grn_jax.files.names import (
    COMPARISON_FILE,
    CROSS_VALIDATION_FILE,
    EXPERIMENTS_FILE,
    KNOCKOUTS_FILE,
)
from grn_jax.interference.network import Network
from grn_jax.output.report.blocks import Paragraph, Section, Table
from grn_jax.output.report.differences import build_difference_section
from grn_jax.output.report.experiments import (
    build_experiment_section,
    build_knockout_section,
    predict_knockouts,
)
from grn_jax.output.report.held_out import build_held_out_section
from grn_jax.posterior.containers import get_kinetic_group, get_point_kinds, group

type Analyses = Mapping[str, pd.DataFrame]
"""Tables by their names in ``ANALYSIS_FILES``."""

_BUILDERS: dict[str, Callable[[Network, pd.DataFrame], Section]] = {
    EXPERIMENTS_FILE: build_experiment_section,
    KNOCKOUTS_FILE: build_knockout_section,
    COMPARISON_FILE: build_difference_section,
    CROSS_VALIDATION_FILE: build_held_out_section,
}


class _Argument(NamedTuple):
    file_name: str
    function: str
    """The function that returns the table."""
    columns: str
    """Those that the section reads, separated by spaces."""


_ARGUMENTS = {
    "experiments": _Argument(
        EXPERIMENTS_FILE,
        "rank_experiments",
        "knockout information best_time responding_genes tells_apart",
    ),
    "differences": _Argument(
        COMPARISON_FILE,
        "compare_conditions",
        "regulator target status probability_changed effect_a effect_b difference difference_low "
        "difference_high condition_a condition_b",
    ),
    "cross_validation": _Argument(
        CROSS_VALIDATION_FILE,
        "cross_validate",
        "model rmse coverage gain gain_se verdict value_count level held_out fold_count",
    ),
}


def collect_analyses(network: Network, **tables: pd.DataFrame | None) -> Analyses:
    """Check the arguments of ``write_report``, and predict the first ranked knockouts."""
    analyses = {}
    for name, table in tables.items():
        if table is None:
            continue
        file_name, function, columns = _ARGUMENTS[name]
        if not (isinstance(table, pd.DataFrame) and {*columns.split()} <= {*table.columns}):
            raise InputError(f"{name} must be a table that {function} returned, with its columns.")
        if table.empty and file_name != COMPARISON_FILE:
            raise InputError(f"{name} has no rows.")
        analyses[file_name] = table.reset_index(drop=True)
    if EXPERIMENTS_FILE in analyses:
        analyses[KNOCKOUTS_FILE] = predict_knockouts(network, analyses[EXPERIMENTS_FILE])
    return analyses


def build_analysis_sections(network: Network, analyses: Analyses) -> list[Section | None]:
    built = [build(network, analyses[x]) for x, build in _BUILDERS.items() if x in analyses]
    return [*built, _build_directions(network, analyses)]


def _build_directions(network: Network, analyses: Analyses) -> Section | None:
    """List the commands for the analyses that suit this run, and that it lacks."""
    constant = group(network.source, "constant_data")
    series_count = len({*constant["series"].to_numpy()[get_point_kinds(constant) == TIME_COURSE]})
    offers = {
        EXPERIMENTS_FILE: (
            get_kinetic_group(network) is not None,
            "Which knockouts to do next, and what they would change",
            "grn-jax rank-experiments DIR --report",
        ),
        COMPARISON_FILE: (
            series_count > 1,
            "Which links differ between the series A and B",
            "grn-jax compare-conditions DATA A B --out NEW_DIR",
        ),
        CROSS_VALIDATION_FILE: (
            series_count > 0,
            "Whether the links forecast held-out samples",
            "grn-jax cross-validate DATA --out DIR",
        ),
    }
    rows = [row for name, (applies, *row) in offers.items() if applies and name not in analyses]
    if not rows:
        return None
    text = (
        "These take further computation, so they are added on request. DIR is this run's "
        "directory, and DATA stands for its input files and options."
    )
    table = Table(pd.DataFrame(rows, columns=["To see", "Run"]))
    return Section(
        "further-analyses", "Further analyses", [Paragraph(text), table], "Further analyses"
    )
