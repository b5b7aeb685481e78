"""The report's section on half-lives."""

import numpy as np
import pandas as pd

from grn_jax.files.names import HALF_LIVES_FILE
from grn_jax.interference.network import Network
from grn_jax.output.report.blocks import Chart, Paragraph, Section, Table
from grn_jax.output.summary import count, format_significant
from grn_jax.output.views import describe_time_unit, has_pseudotime
from grn_jax.posterior.half_lives import compute_resolved_range, half_life_table, has_half_lives

_MAX_CHART_POINTS = 300
_MIN_DRIVEN_PROBABILITY = 0.5


def build_half_life_section(network: Network) -> Section | None:
    """List driven genes first, then those with narrow intervals, and chart the resolved ones."""
    if not has_half_lives(network):
        return None
    genes = half_life_table(network)
    shortest, longest = map(format_significant, compute_resolved_range(network))
    resolved = genes[genes["resolution"] == "resolved"].sort_values("half_life")
    text = (
        "A half-life is the time in which a gene covers half the distance to the level that its "
        f"regulators set, {describe_time_unit(network)}. This run resolves half-lives from "
        f"{shortest} to {longest}, and the interval lies within that range for {len(resolved):,} "
        f"of {count(len(genes), 'gene')}. The others have one bound or none."
    )
    caution = (
        "It is inferred from how expression changes, so dilution by growth shortens it. For a gene "
        "with no regulator or input, it rests on the smoothness of the time course alone, so such "
        f"genes come last. {HALF_LIVES_FILE} has every gene."
    )
    if has_pseudotime(network):
        caution = f"In pseudotime, it does not measure the stability of RNA. {caution}"
    is_driven = genes["driven_probability"] >= _MIN_DRIVEN_PROBABILITY
    order = np.lexsort((genes["high"], -genes["low"] / genes["high"], ~is_driven))
    genes, is_driven = genes.iloc[order], is_driven.iloc[order]
    frame = pd.DataFrame(
        {
            "Gene": genes["gene"],
            "Half-life": genes["half_life"]
            .map(format_significant)
            .where(genes["resolution"] == "resolved", "not resolved"),
            "90% interval": list(map(_describe_interval, genes["low"], genes["high"])),
            "Has a regulator or input": np.where(is_driven, "yes", "no"),
        }
    )
    blocks: list[Paragraph | Table | Chart] = [
        Paragraph(text),
        Paragraph(caution, "quiet"),
        Table(frame, gene_columns=["Gene"]),
    ]
    if len(resolved) > 1:
        x, y = "Rank of the gene", "Half-life"
        curve = resolved.assign(**{x: np.arange(len(resolved)) + 1, y: resolved["half_life"]})
        curve = curve.iloc[:: -(-len(curve) // _MAX_CHART_POINTS)]
        caption = (
            "The resolved half-lives in rising order, with their 90% intervals. The plateaus come "
            "from the model's grid of decay rates."
        )
        blocks.append(Chart(curve, x, y, caption, band=("low", "high")))
    return Section("half-lives", "Half-lives", blocks)


def _describe_interval(low: float, high: float) -> str:
    if np.isinf(high):
        return f"over {format_significant(low)}" if low else "no bound"
    return f"{f'{format_significant(low)} to' if low else 'under'} {format_significant(high)}"
