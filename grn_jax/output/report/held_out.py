"""The report's section on a table of ``cross_validate``."""

import pandas as pd

from grn_jax.interference.network import Network
from grn_jax.output.report.blocks import Block, Paragraph, Section, Table, build_interval_bars
from grn_jax.output.summary import count
from grn_jax.posterior.containers import group


def build_held_out_section(network: Network, scores: pd.DataFrame) -> Section:
    first, model = scores.iloc[0], group(network.source, "posterior").attrs["model"]
    text = (
        f"Each model was fitted without some of the {first['held_out']}, in "
        f"{count(int(first['fold_count']), 'fold')}, and forecast {first['value_count']:,} of "
        "their values one step ahead. The baselines have no network. A model's gain is the fall "
        "in squared error against the best forecast without links."
    )
    caution = (
        "Errors are in each gene's standard deviations. A good forecast supports the network as a "
        "whole, and proves no single link."
    )
    is_model = scores["verdict"] != "baseline"
    gain, margin = scores["gain"].where(is_model), 2 * scores["gain_se"]
    frame = pd.DataFrame(
        {
            "Model": scores["model"],
            "Error (RMSE)": scores["rmse"].map("{:.3f}".format),
            f"In its {first['level']:.0%} interval": scores["coverage"].map("{:.0%}".format),
            "Gain": gain.map("{:z.1%}".format).where(is_model, ""),
            "With 2 standard errors": build_interval_bars(gain, gain - margin, gain + margin),
            "Verdict": scores["verdict"],
        }
    )
    blocks: list[Block] = [
        _judge_model(scores, model),
        Paragraph(text),
        Table(frame, max_rows=len(frame)),
        Paragraph(caution, "quiet"),
    ]
    return Section("held-out-check", "Held-out check", blocks, "Held-out check")


def _judge_model(scores: pd.DataFrame, model: str) -> Paragraph:
    """Judge the report's own model, since another one's gain says little about its links."""
    rows = scores[scores["model"] == model]
    if rows.empty:
        return Paragraph(f"This report's model, {model}, was not among those checked.", "note")
    row, subject = rows.iloc[0], f"The links of this report's model, {model},"
    if row["verdict"] != "gain":
        return Paragraph(f"{subject} forecast no clearly better than no network does.", "note")
    gain = f"{row['gain']:.1%} (standard error {row['gain_se']:.1%})"
    return Paragraph(f"{subject} lower the squared error by {gain}.", "verdict good")
