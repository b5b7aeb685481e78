"""Arrays of a run that several outputs need."""

import json

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.posterior.containers import InferenceData, group

_FAINT = 0.01


def chain_halves(idata: InferenceData, most: int) -> NDArray[np.float32]:
    """(2, pair): link probabilities in each half of the chains, which must number 2 or more.

    Pairs near 0 in both are left out. Beyond ``most``, it keeps the widest gaps and an even
    selection of the others.
    """
    probability = group(idata, "links")["probability"].to_numpy()
    halves = np.stack([half.mean(0).ravel() for half in np.array_split(probability, 2)])
    halves = halves[:, halves.max(0) >= _FAINT]
    if halves.shape[1] <= most:
        return halves
    by_gap = np.argsort(-np.abs(halves[0] - halves[1]))
    widest, others = np.split(by_gap, [most // 20])
    return halves[:, np.append(widest, others[:: 1 + len(others) // (most - len(widest))])]


def measurements(idata: InferenceData, rows: NDArray[np.intp]) -> NDArray[np.float64]:
    """(point, gene): the replicates' means after any transform, and NaN where there is none."""
    constant = group(idata, "constant_data")[["standardised", "measured", "centre", "scale"]]
    chosen = constant.isel(target=rows)
    values = chosen["standardised"] * chosen["scale"] + chosen["centre"]
    return values.where(chosen["measured"] > 0).to_numpy()


def has_pseudotime(idata: InferenceData) -> bool:
    """Return whether the samples are pools of single cells. Only the reader's note records that."""
    notes = json.loads(group(idata, "posterior").attrs["notes"])
    return any(" cells were binned by pseudotime." in note for note in notes)


def get_time_name(idata: InferenceData) -> str:
    return "pseudotime" if has_pseudotime(idata) else "time"


def describe_time_unit(idata: InferenceData) -> str:
    return "in units of pseudotime" if has_pseudotime(idata) else "in the data's time unit"


def get_gene_symbols(idata: InferenceData) -> pd.Series:
    """Return each gene's symbol by its name. A gene without one has its name."""
    observed = group(idata, "observed_data")
    names = observed["gene"].to_numpy()
    return pd.Series(observed["symbol"].to_numpy() if "symbol" in observed.coords else names, names)


def get_gene_labels(idata: InferenceData) -> pd.Series:
    """Return each gene's symbol by its name, with the name added where genes share a symbol."""
    symbols = get_gene_symbols(idata)
    is_ambiguous = symbols.duplicated(keep=False) & (symbols != symbols.index)
    return symbols.mask(is_ambiguous, symbols + " (" + symbols.index + ")")
