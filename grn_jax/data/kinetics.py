"""Simulated experiments on Hill kinetics, which none of the package's models assumes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from grn_jax.data.simulation import Simulation, check_sizes
from grn_jax.data.time_course import TimeCourse

type Values = NDArray[np.float64]

_SUBSTEPS = 10
_SETTLING_TIMES = 15
_MAX_PARENT_COUNT = 3
_INTRINSIC_NOISE = 0.05
_PERTURBED_SHARE = 0.25
# A response is the mean over these times, so a network that oscillates has one too.
_STEADY_TIMES = range(40, 100)


class HillNetwork(NamedTuple):
    """The parameters, by gene or by (gene, slot). An unused slot has the sign 0."""

    parents: NDArray[np.intp]
    signs: Values
    thresholds: Values
    exponents: Values
    needs_all_parents: NDArray[np.bool_]
    decay_rates: Values
    protein_decay_rates: Values
    basal_levels: Values

    @property
    def genes(self) -> list[str]:
        return [f"G{gene + 1}" for gene in range(len(self.parents))]

    def compute_transcription(self, protein: Values) -> Values:
        """From (cell, gene) protein levels to the mRNA levels at which the genes would rest."""
        bound = 1 - 1 / (1 + (protein[:, self.parents] / self.thresholds) ** self.exponents)
        drive, is_used = np.where(self.signs > 0, bound, 1 - bound), self.signs != 0
        count = np.maximum(is_used.sum(1), 1)
        either = drive.sum(2, where=is_used) / count
        both = drive.prod(2, where=is_used) ** (count**-0.5)
        regulated = 0.05 + 0.95 * np.where(self.needs_all_parents, both, either)
        return np.where(is_used.any(1), regulated, self.basal_levels)


def simulate_kinetics(
    *,
    genes: int = 30,
    regulators: int | None = None,
    times: int = 21,
    series: int = 5,
    replicates: int = 1,
    hubs: bool = True,
    noise: float = 0.1,
    seed: int = 0,
) -> Simulation:
    """mRNA and protein under Hill kinetics, with feedback loops and intrinsic noise.

    Only the protein regulates, and only the mRNA is measured, with the relative error ``noise``.
    In each series a treatment changes the transcription of a quarter of the genes, and wears off
    gradually around a time of its own. With ``hubs``, a few regulators have most of the targets.
    By default, any gene may regulate.
    """
    regulators = genes if regulators is None else regulators
    check_sizes(genes, regulators, times, series, replicates, noise, seed)
    rng = np.random.default_rng(seed)
    network = sample_hill_network(rng, genes, regulators, hubs)
    treated = rng.random((series, genes)) < _PERTURBED_SHARE
    treatment = treated * rng.choice([-1, 1], treated.shape) * rng.uniform(0.2, 0.6, treated.shape)
    end_times = rng.uniform(0.3, 0.7, (series, 1)) * times
    paths = _integrate(network, np.ones(treated.shape), times, rng, treatment, end_times)

    label, replicate, time = np.indices((series, replicates, times)).reshape(3, -1)
    names = np.array(network.genes, object)
    target, slot = np.nonzero(network.signs)
    links = pd.DataFrame(
        {
            "regulator": names[network.parents[target, slot]],
            "target": names[target],
            "value": network.signs[target, slot],
        }
    )
    data = TimeCourse(
        _add_measurement_noise(rng, paths[label, time], noise),
        tuple(names),
        time.astype(float),
        (label + 1).astype(str),
        (replicate + 1).astype(str),
    )
    return Simulation(data, links, list(names[:regulators]))


def sample_hill_network(
    rng: np.random.Generator, gene_count: int, regulator_count: int, hubs: bool
) -> HillNetwork:
    """With a new generator of the same seed, this is the network behind ``simulate_kinetics``."""
    weights = 1 / (1 + hubs * rng.permutation(regulator_count)) ** 1.2
    weights /= weights.sum()
    shape = gene_count, _MAX_PARENT_COUNT
    parents, signs = np.zeros(shape, np.intp), np.zeros(shape)
    for gene in range(gene_count):
        count = min(rng.choice(_MAX_PARENT_COUNT + 1, p=[0.15, 0.4, 0.3, 0.15]), regulator_count)
        chosen = rng.choice(regulator_count, count, replace=False, p=weights)
        parents[gene, :count] = chosen
        signs[gene, :count] = rng.choice([-1, 1], count) * (chosen != gene)
    return HillNetwork(
        parents,
        signs,
        thresholds=rng.uniform(0.25, 0.6, shape),
        exponents=rng.uniform(1.5, 4, shape),
        needs_all_parents=rng.random(gene_count) < 0.5,
        decay_rates=rng.uniform(0.3, 1, gene_count),
        protein_decay_rates=rng.uniform(0.7, 2.5, gene_count),
        basal_levels=rng.uniform(0.25, 0.7, gene_count),
    )


def compute_true_responses(
    network: HillNetwork, knockouts: Iterable[Sequence[str]], times: Sequence[int] = _STEADY_TIMES
) -> Values:
    """(knockout, gene): the noise-free mRNA, averaged over ``times`` after the knockout."""
    paths = _integrate(network, _build_factors(network, knockouts), max(times) + 1)
    return np.asarray(paths[:, times].mean(1))


def simulate_knockout_panel(
    network: HillNetwork,
    knockouts: Sequence[Sequence[str]],
    rng: np.random.Generator,
    noise: float = 0.1,
) -> pd.DataFrame:
    """One measured sample for each knockout, at rest. An empty knockout is the wild type."""
    paths = _integrate(network, _build_factors(network, knockouts), _STEADY_TIMES.start, rng)
    panel = pd.DataFrame(_add_measurement_noise(rng, paths[:, -1], noise), columns=network.genes)
    panel.insert(0, "knockout", [",".join(genes) for genes in knockouts])
    return panel


def _build_factors(network: HillNetwork, knockouts: Iterable[Sequence[str]]) -> Values:
    return np.array([~np.isin(network.genes, genes) for genes in knockouts], float)


def _integrate(
    network: HillNetwork,
    factors: Values,
    time_count: int,
    rng: np.random.Generator | None = None,
    treatment: Values | float = 0.0,
    end_times: Values | float = 0.0,
) -> Values:
    """Return (cell, time, gene). From time 0, transcription is multiplied by ``factors``.

    ``treatment`` is added to it until about ``end_times``. Without ``rng`` there is no noise.
    """
    mrna = protein = np.tile(network.basal_levels, (len(factors), 1))
    paths, step = np.empty((len(mrna), time_count, mrna.shape[1])), 1 / _SUBSTEPS
    for index in range(-_SETTLING_TIMES * _SUBSTEPS, time_count * _SUBSTEPS):
        if index >= 0 and index % _SUBSTEPS == 0:
            paths[:, index // _SUBSTEPS] = mrna
        dose = (index >= 0) * (1 - np.tanh(index * step - end_times)) / 2
        level = np.maximum(network.compute_transcription(protein) + dose * treatment, 0)
        synthesis = network.decay_rates * level * (factors if index >= 0 else 1)
        decay = network.decay_rates * mrna
        normals = rng.normal(size=mrna.shape) if rng else 0
        diffusion = _INTRINSIC_NOISE * np.sqrt(step * (synthesis + decay)) * normals
        protein = protein + step * network.protein_decay_rates * (mrna - protein)
        mrna = np.abs(mrna + step * (synthesis - decay) + diffusion)
    return paths


def _add_measurement_noise(rng: np.random.Generator, values: Values, noise: float) -> Values:
    values = values * rng.lognormal(0, noise, values.shape)
    return np.abs(values + 0.1 * noise * rng.normal(size=values.shape))
