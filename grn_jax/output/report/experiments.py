"""The report's sections on ranked experiments and predicted knockouts."""

import numpy as np
import pandas as pd

from grn_jax.interference.network import Network
from grn_jax.output.report.blocks import (
    Block,
    Choice,
    Paragraph,
    Section,
    Table,
    build_interval_bars,
)
from grn_jax.output.summary import count, format_significant
from grn_jax.output.views import describe_time_unit, get_gene_labels
from grn_jax.posterior.containers import group
from grn_jax.prediction.responses import predict_response, sort_by_response

MAX_PREDICTED_KNOCKOUTS = 8
_MAX_RESPONSE_ROWS = 20
_MIN_DIRECTION_PROBABILITY = 0.9
_MAX_NAMED_PAIRS = 3


def predict_knockouts(network: Network, experiments: pd.DataFrame) -> pd.DataFrame:
    """Return ``predict_response`` for the first rows of a ranking, with the column ``knockout``."""
    names = experiments["knockout"].head(MAX_PREDICTED_KNOCKOUTS)
    tables = {name: predict_response(network, name) for name in names}
    return pd.concat(tables, names=["knockout"]).reset_index(0).reset_index(drop=True)


def build_experiment_section(network: Network, experiments: pd.DataFrame) -> Section:
    text = (
        "Each knockout is ranked by what one sample of all genes would show about the links. One "
        "bit settles one link that is as likely as not. The ranking is the model's own expectation."
    )
    caution = (
        f"The best time counts from the knockout, {describe_time_unit(network)}. Responding genes "
        "are those expected to move clearly beyond the noise. A knockout with none can still rank "
        "high, since it would show any links that the data missed."
    )
    frame = pd.DataFrame(
        {
            "Knock out": experiments["knockout"],
            "Information (bits)": experiments["information"].map("{:z.1f}".format),
            "": build_interval_bars(experiments["information"], 0, experiments["information"]),
            "Best time": [
                format_significant(time) if np.isfinite(time) else "steady state"
                for time in experiments["best_time"]
            ],
            "Responding genes": experiments["responding_genes"].round().astype(int),
        }
    )
    if (pairs := experiments["tells_apart"].fillna("")).any():
        frame["Tells apart"] = pairs.map(_shorten_pairs)
    blocks: list[Block] = [Paragraph(text), Paragraph(caution, "quiet")]
    return Section("experiments", "Experiments to do next", [*blocks, Table(frame, ["Knock out"])])


def build_knockout_section(network: Network, predictions: pd.DataFrame) -> Section:
    text = (
        "The steady state that the model predicts after each of the first knockouts above, in the "
        "units of the input table. The baseline is the data's median. A knockout usually leaves "
        "the range of the data, so treat the direction as firmer than the size."
    )
    labels = get_gene_labels(network.source)
    deviations = group(network.source, "observed_data")["expression"].to_pandas().std()
    panels = {
        str(name): _describe_response(rows[rows["gene"] != name], deviations)
        for name, rows in predictions.groupby("knockout", sort=False)
    }
    choice = Choice("knockout", "Knock out", panels, labels[list(panels)].tolist())
    return Section("knockouts", "Predicted knockouts", [Paragraph(text), choice])


def _describe_response(prediction: pd.DataFrame, deviations: pd.Series) -> list[Block]:
    up = prediction["probability_up"]
    up_count, down_count = (int((x >= _MIN_DIRECTION_PROBABILITY).sum()) for x in (up, 1 - up))
    text = (
        f"Of {count(len(prediction), 'other gene')}, the model expects a rise in {up_count:,} and "
        f"a fall in {down_count:,}, each with a probability of {_MIN_DIRECTION_PROBABILITY} or "
        "more. The surest directions come first. A grey interval includes the baseline."
    )
    rows = sort_by_response(prediction).head(_MAX_RESPONSE_ROWS)
    numbers = rows[["baseline", "predicted", "low", "high"]].map(format_significant)
    scale = deviations[rows["gene"]].to_numpy()
    changes = [(rows[name] - rows["baseline"]) / scale for name in ("predicted", "low", "high")]
    frame = pd.DataFrame(
        {
            "Gene": rows["gene"],
            "Baseline": numbers["baseline"],
            "Predicted": numbers["predicted"],
            "90% interval": numbers["low"] + " to " + numbers["high"],
            "Change (s.d.)": changes[0].map("{:+z.1f}".format),
            "": build_interval_bars(*changes),
            "Probability of a rise": rows["probability_up"].map("{:.2f}".format),
        }
    )
    return [Paragraph(text), Table(frame, ["Gene"], _MAX_RESPONSE_ROWS)]


def _shorten_pairs(text: str) -> str:
    pairs = text.split("; ")
    omitted_count = len(pairs) - _MAX_NAMED_PAIRS
    return "; ".join(pairs[:_MAX_NAMED_PAIRS]) + f" and {omitted_count} more" * (omitted_count > 0)
