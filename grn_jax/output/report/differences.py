"""The report's section on a table of ``compare_conditions``."""

import pandas as pd

from grn_jax.interference.network import Network
from grn_jax.output.report.blocks import Block, Paragraph, Section, Table, build_interval_bars
from grn_jax.output.summary import count

_MAX_CHANGE_ROWS, _MAX_OTHER_ROWS = 50, 10


def build_difference_section(_: Network, differences: pd.DataFrame) -> Section:
    """List the links that differ, or else the likeliest changes among those that can be tested."""
    identifier, title = "differences", "Differences between conditions"
    if differences.empty:
        return Section(identifier, title, [Paragraph("Neither condition has a link to compare.")])
    a, b = differences.iloc[0][["condition_a", "condition_b"]]
    status = differences["status"]
    is_untested = status.str.startswith("regulator constant")
    changes = differences[~is_untested & ~status.isin(["both", "uncertain"])]
    text = (
        f"Condition A is “{a}”, and B is “{b}”. They clearly differ in "
        f"{count(len(changes), 'link')}, and share {(status == 'both').sum():,} with no clear "
        "difference. Effects are in standard deviations: positive activates, negative represses. "
        "The other sections do not separate the conditions."
    )
    blocks: list[Block] = [Paragraph(text)]
    if changes.empty:
        changes = differences[~is_untested].head(_MAX_OTHER_ROWS)
        blocks.append(Paragraph("These pairs come closest to a difference.", "quiet"))
    frame = pd.DataFrame(
        {
            "Regulator": changes["regulator"],
            "Target": changes["target"],
            "Finding": changes["status"],
            "Probability of a difference": changes["probability_changed"].map("{:.3f}".format),
            "Effect in A": changes["effect_a"].map("{:z.2f}".format),
            "Effect in B": changes["effect_b"].map("{:z.2f}".format),
            "B less A (90% interval)": build_interval_bars(
                changes["difference"], changes["difference_low"], changes["difference_high"]
            ),
        }
    )
    blocks.append(Table(frame, ["Regulator", "Target"], _MAX_CHANGE_ROWS))
    if len(untested := differences.loc[is_untested, ["regulator", "target", "status"]]):
        note = (
            f"{count(len(untested), 'link')} cannot be compared: the regulator hardly changes in "
            "one condition, so a link would not show there."
        )
        frame = untested.set_axis(["Regulator", "Target", "Reason"], axis=1)
        blocks += [Paragraph(note, "note"), Table(frame, ["Regulator", "Target"], _MAX_OTHER_ROWS)]
    return Section(identifier, title, blocks)
