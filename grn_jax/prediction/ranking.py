"""Candidate knockouts, ranked by what they would show about the links."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import entr

from grn_jax.backend.padding import pad_axis
from grn_jax.errors import InputError, quote_some
from grn_jax.interference.storage import Result, as_network
from grn_jax.posterior.containers import has_time_course
from grn_jax.posterior.edges import link_probabilities
from grn_jax.prediction.baselines import (
    EstimatedBaseline,
    estimate_baseline,
    estimate_noise,
)
from grn_jax.prediction.dynamics import simulate_changes
from grn_jax.prediction.equations import Equations
from grn_jax.prediction.information import (
    SAMPLING_TIMES,
    compute_link_information,
    simulate_sources,
)
from grn_jax.prediction.perturbations import Names, build_knockouts, list_names
from grn_jax.prediction.responses import create_generator
from grn_jax.prediction.units import Values

type Indices = NDArray[np.intp]

_DRAW_COUNT, _OUTCOME_COUNT, _EFFECT_DRAW_COUNT = 128, 4, 64
_UNSEEN_RATE = 0.7
"""The links a gene that a time course misses, in simulations."""
_RIVAL_COUNT = 4
_MIN_RIVAL_PROBABILITY = 0.05
_MIN_RESOLVED_SHARE = 0.25
"""Of both links' entropy, for a knockout to tell two regulators apart."""
_MIN_INFORMATION_SHARE = 0.9
"""Of the most at any time, at the best time."""
_MAX_BATCH_SIZE, _MAX_BATCH_VALUE_COUNT = 16, 25_000_000
_MIN_RESPONSE_IN_DEVIATIONS = 2.0


def rank_experiments(
    result: Result,
    genes: Names = None,
    *,
    candidates: Names = None,
    max_candidates: int = 500,
    seed: int = 0,
) -> pd.DataFrame:
    """Rank single knockouts by what one sample of all genes would show about the links.

    The columns are the ``knockout``; its expected ``information`` in bits at the ``best_time``, and
    its ``steady_state_information``; the expected number of ``responding_genes``; and the pairs of
    look-alike regulators that it ``tells_apart``.

    Args:
        result: A run of the model ``kinetic``.
        genes: Genes of interest. They add ``effect``, their mean absolute change in standard
            deviations, and a ``change_GENE`` for each in the table's units. The order stays.
        candidates: The regulators that can be knocked out. By default, all.
        max_candidates: Of more candidates, those with the most uncertain links are ranked.
        seed: Fixes the random numbers.
    """
    network, rng = as_network(result), create_generator(seed)
    equations = Equations(network)
    named = pd.unique(equations.find_genes(list_names(genes, "genes"), "genes"))
    probability = link_probabilities(network)
    entropy = (entr(probability) + entr((1 - probability).clip(0))) / np.log(2)
    chosen = _select_candidates(equations, candidates, entropy.sum(0), max_candidates)
    rivals = np.argsort(-entropy, 1, kind="stable")[:, :_RIVAL_COUNT]
    is_rival = np.take_along_axis(probability, rivals, 1) >= _MIN_RIVAL_PROBABILITY
    rivals = pad_axis(np.where(is_rival, rivals, -1), 1, -1, _RIVAL_COUNT)
    clusters = network.clusters.set_index("regulator")["cluster"]
    names = equations.genes[equations.regulators]
    contests = _list_contests(rivals, clusters[names].to_numpy(), entropy)

    baseline = estimate_baseline(equations)
    noise = np.hypot(estimate_noise(equations), baseline.error)
    rows = []
    for candidate, bits in zip(
        chosen, _compute_information(equations, baseline, noise, rivals, chosen, rng), strict=True
    ):
        bits[equations.regulators[candidate]] = 0
        # The last link is the candidate's own, which may be a rival too.
        totals = bits[:, -1].sum(0) + bits[:, :-1][rivals != candidate].sum(0)
        best = int(np.argmax(totals >= _MIN_INFORMATION_SHARE * totals.max()))
        best = best if has_time_course(equations.idata) else -1
        pairs = _find_resolved_pairs(contests, bits[..., best])
        rows.append(
            {
                "knockout": names[candidate],
                "information": float(totals.max() if best >= 0 else totals[best]),
                "best_time": SAMPLING_TIMES[best] * equations.median_step if best >= 0 else np.inf,
                "steady_state_information": float(totals[-1]),
                "tells_apart": "; ".join(f"{names[one]} / {names[other]}" for one, other in pairs),
            }
        )
    effects = _tabulate_effects(equations, baseline, noise, chosen, named, rng)
    table = pd.concat([pd.DataFrame(rows), effects], axis=1)
    return table.sort_values("information", ascending=False, kind="stable", ignore_index=True)


def _select_candidates(
    equations: Equations, candidates: Names, entropy: Values, max_count: int
) -> Indices:
    """Return indices among the regulators."""
    if not (isinstance(max_count, int | np.integer) and max_count >= 1):
        raise InputError(f"max_candidates must be an integer of 1 or more, not {max_count!r}.")
    chosen = np.arange(len(entropy))
    if candidates is not None:
        genes = pd.unique(equations.find_genes(list_names(candidates, "candidates"), "candidates"))
        chosen = pd.Index(equations.regulators).get_indexer(genes)
        if not len(chosen) or (chosen < 0).any():
            others = quote_some(equations.genes[genes[chosen < 0]]) or "no gene"
            raise InputError(f"candidates must name regulators of this run, but names {others}.")
    return np.sort(chosen[np.argsort(-entropy[chosen], kind="stable")[:max_count]])


def _split_batches(chosen: Indices, size: int) -> Iterator[tuple[Indices, int]]:
    """Yield batches that are padded to one size, each with its number of real entries."""
    for start in range(0, len(chosen), size):
        batch = chosen[start : start + size]
        yield np.resize(batch, size), len(batch)


def _compute_information(
    equations: Equations,
    baseline: EstimatedBaseline,
    noise: Values,
    rivals: Indices,
    chosen: Indices,
    rng: np.random.Generator,
) -> Iterator[Values]:
    """Yield each candidate's bits as (gene, link, time)."""
    outcomes = equations.sample_draws(_OUTCOME_COUNT, rng)
    draws = equations.sample_draws(_DRAW_COUNT, rng, _UNSEEN_RATE)
    value_count = _DRAW_COUNT * len(noise) * len(SAMPLING_TIMES) * _OUTCOME_COUNT
    size = int(np.clip(_MAX_BATCH_VALUE_COUNT // value_count, 1, _MAX_BATCH_SIZE))
    given = equations.constants, baseline.values
    for batch, count in _split_batches(chosen, size):
        knockouts = build_knockouts(equations, baseline.values, equations.regulators[batch])
        sources = simulate_sources(outcomes, *given, knockouts, equations.delay_count)
        bits = compute_link_information(draws, *given, noise, rivals, batch, sources)
        yield from np.moveaxis(np.array(bits), 3, 0)[:count]


def _list_contests(rivals: Indices, clusters: NDArray, entropy: Values) -> pd.DataFrame:
    """One row for each target and each two of its rivals that are in one cluster."""
    tables = []
    for slot, other_slot in combinations(range(rivals.shape[1]), 2):
        one, other = rivals[:, slot], rivals[:, other_slot]
        targets = np.flatnonzero((one >= 0) & (other >= 0) & (clusters[one] == clusters[other]))
        columns = {"target": targets, "slot": slot, "other_slot": other_slot}
        for name, regulators in ("one", one[targets]), ("other", other[targets]):
            columns |= {name: regulators, f"{name}_entropy": entropy[targets, regulators]}
        tables.append(pd.DataFrame(columns))
    contests = pd.concat(tables, ignore_index=True)
    # A certain link has no rival: the other regulator would act beside it.
    return contests[contests[["one_entropy", "other_entropy"]].min(axis=1) > 0.25]


def _find_resolved_pairs(contests: pd.DataFrame, bits: Values) -> list[tuple[int, int]]:
    """The pairs of regulators that ``bits`` of (gene, link) tell apart, for most targets first."""
    shares = np.minimum(
        bits[contests["target"], contests["slot"]] / contests["one_entropy"],
        bits[contests["target"], contests["other_slot"]] / contests["other_entropy"],
    )
    pairs = np.sort(contests.loc[shares >= _MIN_RESOLVED_SHARE, ["one", "other"]], 1)
    pairs, counts = np.unique(pairs, axis=0, return_counts=True)
    return [(one, other) for one, other in pairs[np.argsort(-counts, kind="stable")]]


def _tabulate_effects(
    equations: Equations,
    baseline: EstimatedBaseline,
    noise: Values,
    chosen: Indices,
    named: Indices,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """What each candidate does to the steady state of the other genes."""
    draws, start = equations.sample_draws(_EFFECT_DRAW_COUNT, rng), baseline.values.genes[0]
    tables, units = [], equations.units
    for batch, count in _split_batches(equations.regulators[chosen], _MAX_BATCH_SIZE):
        knockouts = build_knockouts(equations, baseline.values, batch)
        changes = simulate_changes(draws, equations.constants, baseline.values, knockouts)
        changes = np.asarray(changes)[:, 0, :, :count].mT
        sizes = np.abs(changes) * (batch[:count, None] != np.arange(len(start)))
        responds = sizes > _MIN_RESPONSE_IN_DEVIATIONS * noise
        columns = {"responding_genes": responds.sum(2).mean(0)}
        if len(named):
            columns["effect"] = sizes[..., named].mean((0, 2), float)
            means = (units.to_table(start + changes) - units.to_table(start)).mean(0)
            columns |= {f"change_{equations.genes[gene]}": means[:, gene] for gene in named}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)
