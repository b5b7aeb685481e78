"""A stored kinetic result as the arrays that a simulation needs."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from grn_jax.backend.padding import round_up
from grn_jax.data.gene_names import GeneIndex
from grn_jax.errors import InputError, quote_some
from grn_jax.features.bases import smooth_curves
from grn_jax.posterior.containers import (
    InferenceData,
    as_inference_data,
    get_draws,
    get_kinetic_group,
    group,
    select_kinetic_draws,
)
from grn_jax.posterior.dense import find_genes
from grn_jax.posterior.edges import link_probabilities
from grn_jax.posterior.responses import by_function
from grn_jax.prediction.dynamics import SUBSTEP_COUNT, Constants, Draw, Links
from grn_jax.prediction.units import Values, get_units

# What the data cannot show. The constants were tuned on simulations.
GAIN_DEVIATION = 0.4
"""Of the log of a factor on each link's response."""
EXTRAPOLATION_DEVIATION = 0.3
"""Of a slope that is added beyond the source's range."""
MAX_UNSEEN_LINK_DENSITY = 0.1
"""The share of the allowed pairs that are unseen links, at a rate of 1."""
UNSEEN_SLOPE_DEVIATIONS = 0.045, 0.58
"""Within the source's range and beyond it, per root of the target's distance to its lower limit."""
_PROBABILITY_OFFSET = 0.002


class Equations:
    """The genes' equations. Their sources are the regulators, and then the declared inputs."""

    def __init__(self, result: InferenceData) -> None:
        self.idata = idata = as_inference_data(result)
        if (kinetic := get_kinetic_group(idata)) is None:
            raise InputError(
                f"The model {group(idata, 'posterior').attrs['model']} has no resting levels or "
                "decay rates, so it predicts no experiment. Run infer with the model kinetic."
            )
        self.kinetic, self.constant = kinetic, group(idata, "constant_data")
        self.genes = self.constant["target"].to_numpy()
        self.regulators = find_genes(self.constant["target"], self.constant["regulator"].to_numpy())
        self.units = get_units(idata)
        self.median_step = float(kinetic.attrs["median_step"])
        self.delay_count = round(kinetic.attrs["protein_delay"] * SUBSTEP_COUNT)

        kinds = kinetic["input_kind"].to_numpy() if "input_kind" in kinetic else np.array([])
        self._inputs = np.flatnonzero(kinds == "declared")
        self.input_names = [str(kinetic["input_name"][index].item()) for index in self._inputs]
        proteins = kinetic["protein"].to_numpy()[:, self.regulators]
        self.sources = np.hstack([proteins, kinetic["input_values"].to_numpy()[:, self._inputs]])
        """(point, source)"""
        self.has_activity = np.zeros(len(self.regulators), bool)
        if "has_activity" in kinetic:
            self.has_activity = kinetic["has_activity"].to_numpy() > 0
        padding = 0, len(self._inputs)
        self.constants = Constants(
            source_genes=np.pad(self.regulators, padding).astype(np.int32),
            is_protein=np.pad(~self.has_activity, padding),
            source_range=np.float32([self.sources.min(0), self.sources.max(0)]),
            gene_range=np.float32([self.units.lowest, self.units.highest]),
            gene_limits=np.float32(self.units.compute_limits()),
            protein_lag=np.float32(kinetic.attrs["protein_lag"]),
        )

    def find_genes(self, names: list[str], argument: str) -> NDArray[np.intp]:
        """Return the indices of the genes with these identifiers or symbols."""
        observed = group(self.idata, "observed_data")
        every = observed["gene"].to_numpy().tolist()
        symbols = observed["symbol"].to_numpy() if "symbol" in observed.coords else ()
        index = GeneIndex(every if names else (), zip(symbols, every, strict=False))
        found = [index.find(name) for name in names]
        if unknown := [name for name, gene in zip(names, found, strict=True) if gene is None]:
            raise InputError(
                f"{argument} names {quote_some(unknown)}, which is not one gene of this run. "
                f"Its genes are {quote_some(self.genes, 3)}."
            )
        indices = pd.Index(self.genes).get_indexer(found)
        if (indices < 0).any():
            raise InputError(
                f"{argument} names {quote_some(np.array(names)[indices < 0])}, which has no "
                "equation in this run: it is an input, hardly varies, or was dropped by keep."
            )
        return np.asarray(indices)

    def sample_draws(self, count: int, rng: np.random.Generator, unseen_rate: float = 0) -> Draw:
        """Return ``count`` evenly spaced draws, with random slopes beyond the data's range.

        Each draw also gets ``unseen_rate`` random links a gene, which the data could have missed.
        """
        stored = get_draws(self.idata)
        chain_count, draw_count = stored["n_links"].shape
        flat = np.arange(count) * chain_count * draw_count // count
        chosen = np.unravel_index(flat, (chain_count, draw_count))
        kinetic = select_kinetic_draws(self.idata, stored)
        parts = [self._list_links(stored, chosen, rng), self._list_input_links(kinetic, chosen)]
        if unseen_rate:
            parts.append(self._sample_unseen_links(count, unseen_rate, rng))
        rates = kinetic["decay_rate"].to_numpy()[kinetic["level_index"].to_numpy()[chosen]]
        return Draw(
            _pad_links(count, *map(np.concatenate, zip(*parts, strict=True))), np.float32(rates)
        )

    def _list_links(
        self, stored: xr.Dataset, chosen: tuple, rng: np.random.Generator
    ) -> tuple[NDArray, ...]:
        """Return each link's draw, source, target and coefficients."""
        parents = stored["parents"].to_numpy()[chosen]
        draws, targets, slots = np.nonzero(parents >= 0)
        sources = parents[draws, targets, slots]
        fitted = by_function(stored["coefficients"])[
            chosen[0][draws], chosen[1][draws], targets, slots
        ]
        if self.constant.attrs["basis"] == "smooth":
            weights = self.constant["basis_weights"].to_numpy()[self.regulators, :, 1:]
            curves = np.einsum("lf,lfc->lc", fitted, weights[sources])
        else:
            curves = np.pad(fitted, ((0, 0), (0, 2)))
        slopes = np.einsum("lc,lec->le", curves, self._compute_end_slopes()[sources])
        slopes += rng.normal(0, EXTRAPOLATION_DEVIATION, slopes.shape)
        gains = rng.lognormal(-(GAIN_DEVIATION**2) / 2, GAIN_DEVIATION, (len(draws), 1))
        return draws, sources, targets, gains * np.hstack([curves, slopes])

    def _compute_end_slopes(self) -> Values:
        """(source, end, curve): secants over the outer thirds, since tangents there are noisy."""
        lowest, highest = self.constants.source_range.astype(float)
        knots = np.linspace(lowest, highest, 4, axis=1)
        rises = np.diff(np.stack(smooth_curves(knots, np)[1:], 2), axis=1)
        return np.asarray(rises / np.maximum(np.diff(knots), 1e-6)[..., None])[:, [0, 2]]

    def _list_input_links(self, kinetic: xr.Dataset, chosen: tuple) -> tuple[NDArray, ...]:
        parents = kinetic["input_parents"].to_numpy()[chosen]
        is_declared = np.isin(parents, self._inputs)
        draws, targets, _ = np.nonzero(is_declared)
        sources = len(self.regulators) + np.searchsorted(self._inputs, parents[is_declared])
        slopes = kinetic["input_coefficients"].to_numpy()[chosen][is_declared]
        return draws, sources, targets, np.outer(slopes, [1, 0, 0, 1, 1])

    def _sample_unseen_links(
        self, count: int, rate: float, rng: np.random.Generator
    ) -> tuple[NDArray, ...]:
        """A regulator that is saturated or steady in the data shows no effect until it is changed.

        In simulations, such links have some probability, a regulator whose data lie far from its
        lower limit, and a target with few regulators. Pairs of draws get opposite effects.
        """
        probability, distances = link_probabilities(self.idata), -self.constants.gene_limits[0]
        is_allowed = self.constant["prior_odds"].to_numpy() > 0
        weights = is_allowed * np.sqrt(probability + _PROBABILITY_OFFSET) * (1.001 - probability)
        weights *= distances[self.regulators] ** 1.5 * np.exp(-0.4 * probability.sum(1))[:, None]
        link_count = int(rate * min(len(self.genes), MAX_UNSEEN_LINK_DENSITY * is_allowed.sum()))
        draws = np.repeat(np.arange(count // 2), link_count)
        cumulative = weights.cumsum()
        pairs = np.searchsorted(cumulative, cumulative[-1] * rng.random(len(draws)), "right")
        targets, sources = np.unravel_index(pairs, weights.shape)
        inside, beyond = UNSEEN_SLOPE_DEVIATIONS
        sizes = rng.normal(size=len(draws)) * np.sqrt(distances[targets])
        slopes = np.outer(sizes, [inside, 0, 0, beyond, beyond])
        return (
            np.append(2 * draws, 2 * draws + 1),
            np.tile(sources, 2),
            np.tile(targets, 2),
            np.vstack([slopes, -slopes]),
        )


def _pad_links(
    draw_count: int, draws: NDArray, sources: NDArray, targets: NDArray, coefficients: NDArray
) -> Links:
    """From a list of all draws' links to arrays of (draw, link), in one of few sizes."""
    order, counts = np.argsort(draws, kind="stable"), np.bincount(draws, minlength=draw_count)
    longest = max(int(counts.max()), 1)
    is_link = (
        np.arange(round_up(longest, max(2 ** (longest.bit_length() - 3), 32))) < counts[:, None]
    )
    padded = []
    for values, dtype in (sources, np.int32), (targets, np.int32), (coefficients, np.float32):
        padded.append(np.zeros(is_link.shape + values.shape[1:], dtype))
        padded[-1][is_link] = values[order]
    return Links(*padded)
