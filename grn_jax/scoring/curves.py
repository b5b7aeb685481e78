"""Scores of a ranking, in pure JAX. Tied scores count as one step, so row order never matters."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Bool, Float

from grn_jax.arrays import Array

CALIBRATION_BINS = 10


class Ranking(NamedTuple):
    """Entries with a score. One entry can stand for many tied pairs."""

    scores: Float[Array, " entry"]
    positives: Float[Array, " entry"]
    negatives: Float[Array, " entry"]


class Curve(NamedTuple):
    """What selecting ``score >= threshold`` gives, by falling threshold. Ties repeat a point."""

    threshold: Float[Array, " entry"]
    selected: Float[Array, " entry"]
    precision: Float[Array, " entry"]
    recall: Float[Array, " entry"]
    false_positive_rate: Float[Array, " entry"]
    f: Float[Array, " entry"]


class Calibration(NamedTuple):
    pairs: Float[Array, " bin"]
    mean_probability: Float[Array, " bin"]
    share_true: Float[Array, " bin"]


def trace_curve(ranking: Ranking) -> Curve:
    order = jnp.argsort(-ranking.scores)
    scores, positives, negatives = (values[order] for values in ranking)
    end_of_tie = _end_of_tie(scores)
    true, false = jnp.cumsum(positives)[end_of_tie], jnp.cumsum(negatives)[end_of_tie]
    selected = true + false
    return Curve(
        threshold=scores,
        selected=selected,
        precision=true / jnp.maximum(selected, 1),
        recall=true / true[-1],
        false_positive_rate=false / false[-1],
        f=2 * true / (selected + true[-1]),
    )


@jax.jit
def evaluate(
    ranking: Ranking, threshold: Float[Array, ""]
) -> tuple[dict[str, Array], Curve, Calibration]:
    """Every score of a ranking. A score of -inf ranks last, and is never selected."""
    curve = trace_curve(ranking)
    recall, false_rate = (
        jnp.pad(rate, (1, 0)) for rate in (curve.recall, curve.false_positive_rate)
    )
    links = ranking.positives.sum()
    last_chosen = (curve.threshold >= threshold).sum()
    best = jnp.argmax(jnp.where(curve.threshold > -jnp.inf, curve.f, -1))
    scores = {
        "auroc": jnp.trapezoid(recall, false_rate),
        "aupr": jnp.diff(recall) @ curve.precision,
        # Among the best `links` pairs; a tie across that place counts in proportion.
        "early_precision": jnp.interp(links, jnp.pad(curve.selected, (1, 0)), recall),
        "best_threshold": curve.threshold[best],
    }
    for name in "precision", "recall", "f":
        scores[name] = jnp.pad(getattr(curve, name), (1, 0))[last_chosen]
        scores[f"best_{name}"] = getattr(curve, name)[best]
    probability = jnp.clip(ranking.scores, 0, 1)
    pairs = ranking.positives + ranking.negatives
    squared_error = ranking.positives @ (1 - probability) ** 2 + ranking.negatives @ probability**2
    scores["brier"] = squared_error / pairs.sum()

    # Bins include their upper edge, as scikit-learn's do.
    edges = jnp.arange(1, CALIBRATION_BINS) * (1 / CALIBRATION_BINS)
    bins = (probability[:, None] > edges).sum(1)
    count, expected, true = (
        jnp.bincount(bins, weights, length=CALIBRATION_BINS)
        for weights in (pairs, pairs * probability, ranking.positives)
    )
    scores["calibration_error"] = jnp.abs(expected - true).sum() / pairs.sum()
    return scores, curve, Calibration(count, expected / count, true / count)


@jax.jit
def sign_accuracy(
    effects: Float[Array, " link"], signs: Float[Array, " link"], counted: Bool[Array, " link"]
) -> Float[Array, ""]:
    return jnp.mean(jnp.sign(effects) == jnp.sign(signs), where=counted, dtype=effects.dtype)


@jax.jit
def fdr_cutoff(probabilities: Float[Array, " pair"], rate: Float[Array, ""]) -> Float[Array, ""]:
    """The lowest cut-off whose links have a mean of ``1 - probability`` of at most ``rate``."""
    ranked = -jnp.sort(-probabilities)
    false_share = jnp.cumsum(1 - ranked) / jnp.arange(1, len(ranked) + 1)
    return jnp.min(ranked, where=false_share[_end_of_tie(ranked)] <= rate + 1e-12, initial=jnp.inf)


def _end_of_tie(ranked: Float[Array, " entry"]) -> Array:
    index = jnp.arange(len(ranked))
    return lax.cummin(
        jnp.where(ranked != jnp.roll(ranked, -1), index, len(ranked) - 1), reverse=True
    )
