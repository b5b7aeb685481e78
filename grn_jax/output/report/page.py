"""The report as one file that needs nothing else."""

import base64
import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd

from grn_jax.data.cells import FilePath
from grn_jax.files import refuse_existing, replacing
from grn_jax.interference.network import Network
from grn_jax.interference.storage import Result, as_network
from grn_jax.output import palette
from grn_jax.output.report.analyses import Analyses, collect_analyses
from grn_jax.output.report.blocks import format_cell
from grn_jax.output.report.design import describe_design
from grn_jax.output.report.payload import build_payload
from grn_jax.output.report.scripts import ASSETS_DIRECTORY, read_scripts
from grn_jax.output.report.sections import build_sections
from grn_jax.output.summary import (
    SHARED_TREND_CAUTION,
    count,
    describe_kinetics,
    describe_links,
    judge_convergence,
    only_ranks,
)
from grn_jax.output.views import get_gene_labels, has_pseudotime
from grn_jax.posterior.containers import get_kinetic_group, group, list_activity_regulators

MAX_PAGE_BYTES = 9_800_000
_PAYLOAD_ELEMENT = '<script id="payload" type="application/json">'


def write_report(
    network: Result,
    path: FilePath,
    *,
    experiments: pd.DataFrame | None = None,
    differences: pd.DataFrame | None = None,
    cross_validation: pd.DataFrame | None = None,
    overwrite: bool = False,
) -> None:
    """Write the page that ``docs/report.md`` describes. Each table adds its section.

    Args:
        experiments: From ``rank_experiments``. The first knockouts are also predicted.
        differences: From ``compare_conditions``.
        cross_validation: From ``cross_validate``.
    """
    refuse_existing([] if overwrite else [Path(path)])
    network = as_network(network)
    analyses = collect_analyses(
        network, experiments=experiments, differences=differences, cross_validation=cross_validation
    )
    write_page(network, Path(path), analyses, overwrite)


def write_page(network: Network, path: Path, analyses: Analyses, overwrite: bool = False) -> None:
    page = _render_template(network, analyses)
    payload = build_payload(network, MAX_PAGE_BYTES - len(page.encode()))
    with replacing(path, overwrite) as temporary_path:
        page = page.replace(_PAYLOAD_ELEMENT, _PAYLOAD_ELEMENT + payload, 1)
        temporary_path.write_text(page, "utf-8", newline="\n")


def _render_template(network: Network, analyses: Analyses) -> str:
    """Return the page with an empty payload element."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count_of=count, format_cell=format_cell)
    environment.globals["gene_labels"] = get_gene_labels(network.source).to_dict()
    scripts = read_scripts()
    digests = [hashlib.sha256(script.encode()).digest() for script in scripts.values()]
    return environment.get_template("report.html").render(
        **_describe_run(network),
        sections=build_sections(network, analyses),
        palette=palette,
        scripts=scripts,
        # The browser runs these scripts alone, whatever the names in the page hold.
        script_hashes=[base64.b64encode(digest).decode() for digest in digests],
    )


def _describe_run(network: Network) -> dict[str, Any]:
    """Return the parts of the header and the summary that do not follow the cut-off."""
    posterior = group(network.source, "posterior")
    notes = json.loads(posterior.attrs["notes"])
    return {
        "design": describe_design(network.source),
        "has_pseudotime": has_pseudotime(network.source),
        "has_prior_network": "known" in network.edges,
        "has_activities": len(list_activity_regulators(network)) > 0,
        "has_hub_rates": "hub_rate" in posterior or get_kinetic_group(network) is not None,
        "shared_trend_caution": SHARED_TREND_CAUTION,
        "kinetics": describe_kinetics(network),
        "link_summary": describe_links(network),
        "only_ranks": only_ranks(network),
        "verdict": judge_convergence(network),
        "notes": [note for note in notes if not note.startswith("Layout:")],
    }
