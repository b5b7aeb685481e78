"""The data that the report's scripts read, as JSON that is safe inside a script element."""

import base64
import gzip
from typing import Any

import pandas as pd

from grn_jax.interference.network import Network
from grn_jax.output import layout, palette
from grn_jax.output.report.design import encode_design
from grn_jax.output.report.evidence import build_evidence
from grn_jax.output.report.pairs import PROBABILITY_SCALE, encode_pairs, select_pairs
from grn_jax.output.residuals import build_equation
from grn_jax.output.summary import find_hubs, only_ranks
from grn_jax.output.views import get_gene_labels, get_gene_symbols
from grn_jax.posterior.containers import InferenceData, group, list_activity_regulators

_MAX_HUBS = 10
_PALETTE = {
    "ink": palette.INK,
    "muted": palette.MUTED,
    "regulator": palette.REGULATOR,
    "activityRegulator": palette.ACTIVITY_REGULATOR,
    "activityLine": palette.ACTIVITY_LINE,
    "target": palette.TARGET,
    "groups": palette.GROUPS,
    "baseLinkStyle": palette.BASE_LINK_STYLE,
    "linkStyles": palette.LINK_STYLES,
    "signStyles": palette.SIGN_STYLES,
    "arrowheads": palette.ARROWHEADS,
    "legendOrder": list(palette.LINK_STYLES),
}
_GRAPH_LIMITS = {
    "maxGenes": layout.MAX_DRAWN_GENES,
    "maxLinks": int(layout.LINKS_PER_DRAWN_GENE * layout.MAX_DRAWN_GENES),
    "coreGenes": int(layout.CORE_GENE_SHARE * layout.MAX_DRAWN_GENES),
    "targetsPerHub": layout.TARGETS_PER_HUB,
}


def build_payload(network: Network, max_bytes: int) -> str:
    """The evidence of ``build_evidence`` fills what the other data leave of ``max_bytes``."""
    idata, constant = network.source, group(network.source, "constant_data")
    genes = pd.Index(constant["target"].to_numpy())
    pairs, omitted_bounds = select_pairs(network, genes)
    tables = _dump_json({"genes": _encode_genes(idata, genes), "pairs": encode_pairs(pairs)})
    equation = build_equation(idata)
    rule, level = ("threshold", network.threshold) if network.fdr is None else ("fdr", network.fdr)
    payload = {
        "compressed": base64.b64encode(gzip.compress(tables.encode(), 6, mtime=0)).decode(),
        "probabilityScale": PROBABILITY_SCALE,
        "omitted": omitted_bounds,
        "cutoff": {"rule": rule, "level": float(level)},
        "threshold": float(network.threshold),
        "linkCount": len(network.inferred_links),
        "knownPairCount": int(constant["known"].sum()) if "known" in network.edges else None,
        "onlyRanks": only_ranks(network),
        "hubs": _encode_hubs(network, genes),
        "clusters": [
            genes.get_indexer(members).tolist()
            for _, members in network.clusters.query("size > 1").groupby("cluster")["regulator"]
        ],
        "design": encode_design(idata),
        "equation": {
            "responseName": equation.response_name,
            "xTitle": equation.x_title,
            "yTitle": equation.y_title,
            "caption": equation.caption,
        },
        "palette": _PALETTE,
        "graphLimits": _GRAPH_LIMITS,
        "fits": {},
        "timeCourses": {},
    }
    evidence = build_evidence(idata, equation, pairs, max_bytes - len(_dump_json(payload)))
    return _dump_json(payload | evidence)


def _encode_genes(idata: InferenceData, genes: pd.Index) -> dict[str, list[Any]]:
    """A label or symbol that equals the gene's name is None."""
    aliases = {"label": get_gene_labels(idata), "symbol": get_gene_symbols(idata)}
    return {
        "name": genes.tolist(),
        "hasActivity": genes.isin(list_activity_regulators(idata)).astype(int).tolist(),
        **{
            key: [None if alias == name else alias for name, alias in values[genes].items()]
            for key, values in aliases.items()
        },
    }


def _encode_hubs(network: Network, genes: pd.Index) -> list[dict[str, Any]]:
    return [
        {
            "gene": genes.get_loc(hub["regulator"]),
            "expectedTargets": round(hub["expected_targets"], 1),
            "isSharedTrend": hub["shared_trend"],
            **{name: hub.get(name) for name in ("low", "high", "rate")},
        }
        for hub in find_hubs(network, _MAX_HUBS).to_dict("records")
    ]


def _dump_json(value: Any) -> str:
    from jinja2.utils import htmlsafe_json_dumps

    return str(htmlsafe_json_dumps(value, separators=(",", ":"), allow_nan=False))
