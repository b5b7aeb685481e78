"""The sections below the table of links.

To add one, write a function from a ``Network`` to a ``Section``, or to None where it does not
apply, and list it in ``FINDING_BUILDERS`` or ``RUN_BUILDERS``.
"""

from collections.abc import Callable

import pandas as pd

from grn_jax.interference.network import Network
from grn_jax.output.report.analyses import Analyses, build_analysis_sections
from grn_jax.output.report.blocks import Paragraph, Section, Table
from grn_jax.output.report.convergence import build_convergence_section
from grn_jax.output.report.half_lives import build_half_life_section
from grn_jax.output.report.methods import build_methods_section, build_settings_section
from grn_jax.output.views import get_time_name
from grn_jax.posterior.findings import shift_table

_MIN_PROBABILITY_LOSS = 0.2
_MIN_SHIFT_PROBABILITY = 0.5


def build_look_alike_section(network: Network) -> Section:
    """List the clusters with the targets for which their members compete, most targets first."""
    edges, threshold = network.edges, network.threshold
    conditional, marginal = edges["conditional_probability"], edges["probability"]
    is_reduced = (conditional - marginal >= _MIN_PROBABILITY_LOSS) | (marginal < threshold)
    targets = edges[(conditional >= threshold) & is_reduced].groupby("cluster")["target"].unique()
    members = network.clusters.groupby("cluster")["regulator"].agg(list)
    rows = [(members[cluster], list(genes)) for cluster, genes in targets.items()]
    rows.sort(key=lambda row: -len(row[1]))
    identifier, title = "look-alikes", "Regulators that the data cannot tell apart"
    if not rows:
        text = "No link was found to be hidden by regulators that look alike."
        return Section(identifier, title, [Paragraph(text)])
    text = (
        "The members of a group rise and fall together, or as mirror images, so several of them "
        "explain the same targets. To separate them, perturb one, or add a condition in which "
        "they differ. The groups with most targets come first."
    )
    columns = ["Look-alike regulators", "Targets that they compete for"]
    table = Table(pd.DataFrame(rows, columns=columns), gene_columns=columns)
    return Section(identifier, title, [Paragraph(text), table])


def build_shift_section(network: Network) -> Section | None:
    """List the times with a probable shift and their genes by direction, most genes first."""
    shifts = shift_table(network.source, _MIN_SHIFT_PROBABILITY)
    if shifts.empty:
        return None
    rows = [
        (series, time, list(part["gene"][part.effect >= 0]), list(part["gene"][part.effect < 0]))
        for (series, time), part in shifts.groupby(["series", "time"])
    ]
    rows.sort(key=lambda row: -len(row[2]) - len(row[3]))
    text = (
        "At these times, genes changed course in a way that no regulator explains, as a treatment "
        "or a change of conditions would cause. Compare them with your protocol."
    )
    columns = ["Series", get_time_name(network).capitalize(), "Pushed up", "Pushed down"]
    table = Table(pd.DataFrame(rows, columns=columns), gene_columns=columns[2:])
    return Section("shifts", "Shifts the model found", [Paragraph(text), table])


FINDING_BUILDERS: list[Callable[[Network], Section | None]] = [
    build_look_alike_section,
    build_shift_section,
    build_half_life_section,
]
RUN_BUILDERS: list[Callable[[Network], Section | None]] = [
    build_convergence_section,
    build_methods_section,
    build_settings_section,
]


def build_sections(network: Network, analyses: Analyses) -> list[Section]:
    sections = [
        *(build(network) for build in FINDING_BUILDERS),
        *build_analysis_sections(network, analyses),
        *(build(network) for build in RUN_BUILDERS),
    ]
    return [section for section in sections if section]
