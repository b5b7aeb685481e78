"""A network as the Python objects that other packages take."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from grn_jax.data.link_lists import PAIR
from grn_jax.errors import InferenceWarning, InputError, quote_some
from grn_jax.interference.storage import Result, get_edges
from grn_jax.posterior.activities import activity_table

_NUMBERS = ["probability", "mcse", "effect", "corrected_probability", "activation_probability"]
_INTERACTIONS = {1: "activates", -1: "represses", 0: "regulates"}


def to_networkx(network: Result, *, corrected: bool = False) -> Any:
    """A ``DiGraph`` of all genes, with the links as edges from regulator to target."""
    return build_graph(rank_edges(network, corrected))


def to_decoupler(network: Result, *, corrected: bool = False) -> pd.DataFrame:
    """The signed links as ``source``, ``target`` and ``weight``: the probability times the sign."""
    return list_signed_links(rank_edges(network, corrected))


def to_anndata(network: Result, adata: Any = None) -> Any:
    """AnnData with the network in ``varp``, as sparse (target, regulator) matrices.

    Given ``adata``, a copy of it gets them, matched by ``var_names``.
    """
    return build_anndata(rank_edges(network, corrected=False), adata)


def to_activity_anndata(network: Result) -> Any:
    """The activities as AnnData of (sample, regulator), as decoupler gives its scores.

    ``obs`` has the ``series`` and the ``time``, and the layers ``low`` and ``high`` the 90% band.
    """
    table = activity_table(network)
    if table.empty:
        raise InputError("No regulator has an activity: the data support no known set of targets.")
    names = pd.Index(table["regulator"].unique(), object)
    obs = table.loc[: len(table) // len(names) - 1, ["series", "time"]].astype(
        {"series": "category"}
    )
    obs.index = pd.Index([f"{series} {time:g}" for series, time in obs.to_numpy()], object)
    activity, low, high = (
        table[name].to_numpy().reshape(len(names), -1).T.copy()
        for name in ("activity", "low", "high")
    )
    layers = {"low": low, "high": high}
    return _import_anndata().AnnData(activity, obs, pd.DataFrame(index=names), layers=layers)


def rank_edges(network: Result, corrected: bool) -> pd.DataFrame:
    """The edges by falling ``weight``."""
    edges = get_edges(network)
    edges = edges.assign(weight=edges["corrected_probability" if corrected else "probability"])
    return edges.sort_values("weight", ascending=False, kind="stable", ignore_index=True)


def list_genes(edges: pd.DataFrame) -> list[str]:
    return sorted({*edges["regulator"].unique(), *edges["target"].unique()})


def list_links(edges: pd.DataFrame) -> pd.DataFrame:
    links = edges[edges["link_type"] != ""]
    return links.assign(interaction=links["sign"].map(_INTERACTIONS))


def list_signed_links(edges: pd.DataFrame) -> pd.DataFrame:
    links = list_links(edges)
    if len(unsigned := links[links["sign"] == 0]):
        names = unsigned["regulator"] + " -> " + unsigned["target"]
        message = (
            f"A weight needs a sign, so links without one are omitted: {quote_some(names, 3)}."
        )
        warnings.warn(message, InferenceWarning, stacklevel=3)
    links = links[links["sign"] != 0].reset_index(drop=True)
    weight = links["weight"] * links["sign"]
    return pd.DataFrame({"source": links["regulator"], "target": links["target"], "weight": weight})


def build_graph(edges: pd.DataFrame) -> Any:
    import networkx as nx

    graph, links = nx.DiGraph(), list_links(edges)
    regulators = set(edges["regulator"].unique())
    graph.add_nodes_from((gene, {"is_regulator": gene in regulators}) for gene in list_genes(edges))
    columns = ["interaction", "link_type", "response_type", "weight", *_NUMBERS, "forced", "known"]
    attributes = links.filter(columns).to_dict("records")
    for regulator, target, values in zip(*map(links.get, PAIR), attributes, strict=True):
        graph.add_edge(regulator, target, **{k: v for k, v in values.items() if pd.notna(v)})
    return graph


def _import_anndata() -> Any:
    try:
        import anndata
    except ImportError:
        raise InputError("This export needs the package anndata: pip install anndata") from None
    return anndata


def build_anndata(edges: pd.DataFrame, adata: Any) -> Any:
    anndata = _import_anndata()
    if adata is None:
        obs, var = (
            pd.DataFrame(index=pd.Index(names, object)) for names in ([], list_genes(edges))
        )
        adata = anndata.AnnData(obs=obs, var=var)
    elif not adata.var_names.is_unique:
        raise InputError("The AnnData's var_names repeat. Call var_names_make_unique() first.")
    else:
        adata = adata.copy()
    columns, rows = (adata.var_names.get_indexer(edges[role]) for role in PAIR)
    known = (rows >= 0) & (columns >= 0)
    if absent := [gene for gene in list_genes(edges[~known]) if gene not in adata.var_names]:
        message = f"The AnnData's var_names lack {quote_some(absent)}."
        if not known.any():
            raise InputError(message)
        warnings.warn(f"{message} Their pairs are left out.", InferenceWarning, stacklevel=3)
    is_link = edges["link_type"] != ""
    matrices = edges[["probability", "corrected_probability", "effect"]].assign(
        links=edges["sign"] * is_link, unsigned_links=(edges["sign"] == 0) & is_link
    )
    for name, values in matrices[known].items():
        entries = values.to_numpy(np.float32), (rows[known], columns[known])
        matrix = csr_matrix(entries, shape=(adata.n_vars, adata.n_vars))
        matrix.eliminate_zeros()
        adata.varp[f"grn_{name}"] = matrix
    return adata
