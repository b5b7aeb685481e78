"""A result in a few plain statements, for the terminal and the report alike."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from grn_jax.interference.network import Network
from grn_jax.models import FlatPrior, InDegreeCap
from grn_jax.output.views import describe_time_unit
from grn_jax.posterior.containers import (
    get_kinetic_group,
    get_model_definition,
    group,
    has_time_course,
)
from grn_jax.posterior.convergence import advise_on_precision, get_largest_mcse
from grn_jax.posterior.hubs import hub_table

DOUBTFUL_ERROR = 0.05
SHARED_TREND_CAUTION = (
    "A hub whose profile is the data's shared trend may stand in for any cause of that trend."
)
_NEGLIGIBLE_CHANGE = 0.02
_MIN_HUB_TARGETS = 1.5


class Verdict(NamedTuple):
    level: str
    """``good``, ``fair`` or ``poor``."""
    title: str
    advice: str


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def best_links(network: Network) -> pd.DataFrame:
    """The links by their own probability; the edges come by the corrected one."""
    return network.inferred_links.sort_values("probability", ascending=False, kind="stable")


def describe_links(network: Network) -> str:
    links = network.inferred_links
    alpha = links.loc[links["link_type"] == "alpha", "probability"]
    if network.fdr is not None:
        text = f"{count(len(alpha), 'link')} at a false discovery rate of {network.fdr:g}"
        return text + (f", with a probability of {alpha.min():.3g} or more." if len(alpha) else ".")
    return (
        f"{count(len(alpha), 'alpha-link')} with a probability of {network.threshold:g} or more, "
        f"and {count(len(links) - len(alpha), 'beta-link')} that similar regulators hid."
    )


def only_ranks(network: Network) -> bool:
    """Whether the model's prior expects links for every gene, which inflates its probabilities."""
    prior_type = get_model_definition(network.source)["links"]["type"]
    return prior_type in (FlatPrior.__name__, InDegreeCap.__name__)


def find_hubs(network: Network, max_count: int) -> pd.DataFrame:
    """Return the first rows of ``hub_table``, among the regulators that expect several targets."""
    hubs = hub_table(network.source)
    return hubs[hubs["expected_targets"] >= _MIN_HUB_TARGETS].head(max_count)


def describe_kinetics(network: Network) -> list[str]:
    """Return sentences on the protein lag, the likelihood power and the activities, if any."""
    if (kinetic := get_kinetic_group(network.source)) is None:
        return []
    fitted, given = kinetic.attrs, get_model_definition(network.source)["observation"]
    lag_source, power_source = (
        "set by the user" if given.get(name) else "chosen from the data"
        for name in ("protein_lag", "likelihood_power")
    )
    steps = fitted["protein_lag"] + fitted.get("protein_delay", 0)
    lag = format_significant(steps * fitted["median_step"])
    power = f"likelihood power was {fitted['likelihood_power']:.2g} ({power_source})."
    sentences = [
        f"The protein lag was {lag} {describe_time_unit(network)} ({steps:.3g} median "
        f"steps, {lag_source}), and the {power}"
        if has_time_course(network.source)
        else f"Without a time course, only knockouts or a list of regulators orient a link. "
        f"The {power}"
    ]
    if "has_activity" in kinetic:
        has_activity = kinetic["has_activity"].to_numpy() > 0
        others = "" if has_activity.all() else ", and the others through their transcripts"
        sentences.append(
            f"{has_activity.sum():,} of the {len(has_activity):,} regulators acted through an "
            f"activity, cross-fitted from their known targets{others}."
        )
    return sentences


def format_significant(value: float) -> str:
    """Return three significant digits, without an exponent."""
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def judge_convergence(network: Network) -> Verdict:
    run = group(network.source, "posterior").attrs
    largest = get_largest_mcse(network.source)
    remedy = advise_on_precision(network.source)
    if run["stopped_by"] == "precision":
        advice = "Another run would give nearly the same probabilities"
        # The stored error can also cover the fitted priors, which more sweeps do not change.
        if doubtful_count := int((network.links["mcse"] > DOUBTFUL_ERROR).sum()):
            advice += (
                f", except for {count(doubtful_count, 'reported link')} with an error (mcse) "
                f"above {DOUBTFUL_ERROR}"
            )
        return Verdict("good", "The run converged", f"{advice}.")
    if run["stopped_by"] == "interrupt":
        return Verdict("poor", "The run was interrupted", "Finish it with --resume.")
    if run["chains"] < 2 or not np.isfinite(largest):
        advice = "It takes several chains to tell. Run again with the default number."
        return Verdict("fair", "Convergence is unknown", advice)
    if largest <= DOUBTFUL_ERROR:
        advice = f"Another run could move a probability by about {max(2 * largest, 0.01):.2f}."
        if 2 * largest <= _NEGLIGIBLE_CHANGE:
            return Verdict("good", "The run converged", advice)
        return Verdict("fair", "The run nearly converged", f"{advice} {remedy}")
    pair_count = int((group(network.source, "links")["mcse"].to_numpy() > DOUBTFUL_ERROR).sum())
    link_count = int((network.links["mcse"] > DOUBTFUL_ERROR).sum())
    finding = f"The error of the probability (mcse) is above {DOUBTFUL_ERROR} for"
    if link_count:
        advice = (
            f"{finding} {link_count:,} of {count(len(network.links), 'reported link')}, and for "
            f"{count(pair_count - link_count, 'other pair')} of genes. Distrust those."
        )
        return Verdict("poor", "The run has not converged", f"{advice} {remedy}")
    advice = (
        f"{finding} {count(pair_count, 'pair')} of genes below the cut-off, "
        "so another run could report some of those."
    )
    if network.inferred_links.empty:
        return Verdict("fair", "Some pairs are imprecise", f"{advice} {remedy}")
    return Verdict("good", "The reported links are stable", advice)
