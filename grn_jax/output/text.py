"""Results for the terminal."""

from pathlib import Path

import pandas as pd

from grn_jax.files.names import REPORT_FILE
from grn_jax.interference.network import Network
from grn_jax.output.summary import (
    SHARED_TREND_CAUTION,
    best_links,
    count,
    describe_kinetics,
    describe_links,
    find_hubs,
    judge_convergence,
)
from grn_jax.scoring.score import Scores

_SHOWN_LINKS = 15
_SHOWN_HUBS = 5
_COLUMNS = ["regulator", "target", "probability", "corrected_probability", "effect", "link_type"]
_SCORE_COLUMNS = ["run", "auroc", "aupr", "chance_aupr", "precision", "recall", "unscored_links"]
_LABELS = {
    "auroc": "AUROC",
    "aupr": "AUPR",
    "f": "F",
    "best_f": "best F",
    "brier": "Brier score",
    "chance_aupr": "chance AUPR",
}


def describe_network(network: Network) -> str:
    """The best links, with room for some of each type; the hubs; and whether the run converged."""
    links, lines = best_links(network), [describe_links(network)]
    if forced_count := len(network.links) - len(links):
        lines[0] += f" That excludes {count(forced_count, 'link')} forced on."
    if "known" in links:
        known_count = int(links["known"].sum())
        lines[0] += f" The prior network has {known_count:,} of them, and lacks the others."
    shown = links.groupby("link_type").head(_SHOWN_LINKS).sort_values("link_type", kind="stable")
    if len(shown):
        table = shown.filter([*_COLUMNS, "known"])
        table = table.assign(**{role: shown[role].map(escape_name) for role in _COLUMNS[:2]})
        lines.append(table.to_string(index=False, float_format="{:.3f}".format))
    if len(shown) < len(links):
        lines.append(f"... and {len(links) - len(shown):,} more.")
    verdict = judge_convergence(network)
    lines += ["", *describe_kinetics(network), _describe_hubs(network)]
    return "\n".join([*lines, f"{verdict.title}. {verdict.advice}"])


def _describe_hubs(network: Network) -> str:
    hubs = find_hubs(network, _SHOWN_HUBS)
    if hubs.empty:
        return "Hubs: none; no regulator is expected to have several targets."
    named = ", ".join(
        f"{escape_name(hub.regulator)} ({hub.expected_targets:,.1f}; {hub.low:,} to {hub.high:,}"
        f"{'; shared trend' if hub.shared_trend else ''})"
        for hub in hubs.itertuples()
    )
    caution = f" {SHARED_TREND_CAUTION}" if hubs["shared_trend"].any() else ""
    return f"Hubs: {named}, by expected targets with a 90% interval.{caution}"


def describe_folder(folder: Path) -> str:
    report = folder / REPORT_FILE
    return f"The result is in {folder}." + f" Open {report} in a browser." * report.exists()


def describe_scores(scores: Scores) -> str:
    return "\n".join(
        f"{_LABELS.get(name, name.replace('_', ' ')):<18} "
        + (f"{value}" if isinstance(value, int) else f"{value:.4f}")
        for name, value in scores.to_dict().items()
        if value == value
    )


def describe_score_table(table: pd.DataFrame) -> str:
    """The main scores of several runs, one run a row."""
    shown = table[_SCORE_COLUMNS].assign(run=table["run"].map(escape_name))
    return shown.to_string(index=False, float_format="{:.4f}".format)


def escape_name(name: str) -> str:
    """A name that cannot send commands to the terminal."""
    return name if name.isprintable() else repr(name)
