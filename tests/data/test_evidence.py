"""Reading steady states and knockout panels, and joining them to a time course."""

import anndata
import numpy as np
import pandas as pd
import pytest

import grn_jax as grn
from grn_jax.data.evidence import join_evidence
from grn_jax.data.limits import LIMITS
from grn_jax.preparation import describe_run, prepare_run

GENES = [f"Gene{index}" for index in range(12)]
KNOCKOUTS = ["", "Gene1", "Gene2,Gene3", "", "Gene4", "Gene5", "Gene6", "Gene7"]
LEVELS = np.geomspace(20, 3000, len(GENES))


def simulate_values(count, seed):
    noise = np.random.default_rng(seed).normal(0, 0.15, (count, len(GENES)))
    return pd.DataFrame((LEVELS * np.exp(noise)).round(2), columns=GENES)


COURSE = grn.TimeCourse.from_frame(simulate_values(10, 0).assign(time=range(10)))
STEADY = simulate_values(8, 1).set_axis([f"leaf {letter}" for letter in "abcdefgh"])
PANEL = pd.concat([pd.Series(KNOCKOUTS, name="knockout"), simulate_values(8, 2)], axis=1)


def join_panel(panel, course=COURSE):
    data, knockouts = join_evidence(course, None, panel)
    return data.values[-8:], [knockouts.get(series, []) for series in data.series[-8:]]


@pytest.mark.parametrize(
    "write",
    [
        lambda path: STEADY.to_csv(path, sep="\t", index_label="sample"),
        lambda path: STEADY.to_csv(path, index=False),
        lambda path: STEADY.T.to_csv(path),
        lambda path: STEADY.T[::-1].to_csv(path, sep=";", decimal=",", index_label="Gene ID"),
        lambda path: STEADY.rename(columns=str.upper).to_csv(path),
        lambda path: path.write_text("My samples\n\n" + STEADY.to_csv()),
    ],
)
def test_steady_states_are_read_in_either_orientation(write, tmp_path):
    write(path := tmp_path / "steady.csv")
    data, knockouts = join_evidence(COURSE, path, None)
    np.testing.assert_array_equal(data.values, np.vstack([COURSE.values, STEADY]))
    assert (data.kinds.tolist(), knockouts) == ([0] * 10 + [1] * 8, {})


@pytest.mark.parametrize(
    "write",
    [
        lambda path: PANEL.to_csv(path, sep="\t", index=False),
        lambda path: PANEL.to_csv(path),
        lambda path: PANEL[[*GENES, "knockout"]].to_csv(path, sep="\t", index=False),
        lambda path: PANEL.set_axis(STEADY.index).T.to_csv(path, sep="\t", index_label="gene"),
        lambda path: PANEL.rename(columns={"knockout": "Knock-out"}).to_csv(path, index=False),
        lambda path: PANEL.replace({"": "WT", "Gene2,Gene3": "gene2 + gene3"}).to_csv(path),
        lambda path: (
            PANEL.replace("", "wild type").set_index("knockout").rename_axis("sample").to_csv(path)
        ),
    ],
)
@pytest.mark.parametrize("course", [COURSE, None], ids=["with a time course", "alone"])
def test_a_panel_names_its_knockouts(write, course, tmp_path):
    write(path := tmp_path / "panel.txt")
    values, knockouts = join_panel(path, course)
    np.testing.assert_array_equal(values, PANEL[GENES])
    assert list(map(",".join, knockouts)) == KNOCKOUTS


def test_frames_and_anndata_are_read_like_files():
    labels = PANEL[["knockout"]].set_axis(STEADY.index).astype("category")
    adata = anndata.AnnData(PANEL[GENES].to_numpy(), labels, pd.DataFrame(index=GENES))
    for panel in PANEL, PANEL.set_index("knockout"), adata:
        values, knockouts = join_panel(panel)
        np.testing.assert_array_equal(values, PANEL[GENES])
        assert list(map(",".join, knockouts)) == KNOCKOUTS


def test_a_square_panel_knocks_out_its_diagonal_only_if_that_is_low():
    square = simulate_values(12, 3)
    with pytest.raises(grn.InputError, match="gene k is not low in sample k"):
        join_evidence(COURSE, None, square)
    _, knockouts = join_evidence(COURSE, None, square.mask(np.eye(12, dtype=bool), 0))
    assert list(knockouts.values()) == [[gene] for gene in GENES]


def test_a_blank_knocked_out_gene_gets_the_lowest_value():
    panel = PANEL.copy()
    panel.loc[1, "Gene1"] = np.nan
    assert join_panel(panel)[0][1, 1] == PANEL[GENES].min(axis=None)


def test_other_genes_are_reported():
    data, _ = join_evidence(COURSE, STEADY.rename(columns={"Gene3": "Other"}), None)
    assert np.isnan(data.values).sum(0).tolist() == [0, 0, 0, 8, *[0] * 8]
    assert "missing in The steady state table: 'Gene3'" in data.notes[-2]
    assert "only in The steady state table: 'Other'" in data.notes[-1]


@pytest.mark.parametrize(
    ("course", "steady", "expected", "note"),
    [
        (COURSE.values, STEADY * 1000, STEADY, "divided by"),
        (np.log2(COURSE.values), np.log2(STEADY) - 6, np.log2(STEADY), "shifted by +"),
        (np.log2(COURSE.values), np.log(STEADY), np.log2(STEADY), "divided by 0.69"),
    ],
)
def test_a_factor_or_an_offset_is_undone_and_reported(course, steady, expected, note):
    table = pd.DataFrame(course, columns=GENES).assign(time=range(10))
    data, _ = join_evidence(grn.TimeCourse.from_frame(table), steady, None)
    np.testing.assert_allclose(data.values[10:], expected, rtol=0.05)
    assert note in data.notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steady_states": np.log2(STEADY)}, "is on a logarithmic scale"),
        ({"steady_states": STEADY.add_prefix("x")}, "lacks 12 of the 12 genes"),
        ({"steady_states": STEADY[:1]}, "only one steady state"),
        ({"steady_states": 3}, "must be a file, a frame or an AnnData"),
        ({"knockout_panel": STEADY}, "not square"),
        ({"knockout_panel": PANEL.assign(knockout="Absent")}, "No knocked-out gene"),
        ({"knockout_panel": PANEL.assign(knockout="WT")}, "names no gene"),
        ({"model": "linear", "steady_states": STEADY}, "linear cannot use steady_states"),
        ({"model": "latent", "knockout_panel": PANEL}, "latent cannot use knockout_panel"),
        ({"data": None}, "Give a time course, steady states or a knockout panel"),
        ({"data": None, "steady_states": STEADY[:5]}, "at least 6 samples"),
        ({"data": None, "steady_states": STEADY, "times": "1,2"}, "needs a time course"),
    ],
)
def test_unusable_evidence_is_refused_by_name(options, message):
    with pytest.raises(grn.InputError, match=message):
        grn.sample(**{"data": COURSE} | options)


def test_unlogged_samples_do_not_join_logged_ones():
    course = grn.TimeCourse.from_frame(np.log(simulate_values(10, 0)).assign(time=range(10)))
    with pytest.raises(grn.InputError, match="is not on a logarithmic scale"):
        join_evidence(course, STEADY, None)


def test_an_ambiguous_table_alone_needs_its_orientation(tmp_path):
    STEADY.T.to_csv(path := tmp_path / "steady.csv")
    with pytest.raises(grn.InputError, match="--genes-in"):
        join_evidence(None, path, None)
    assert join_evidence(None, path, None, genes_in="rows")[0].genes == tuple(GENES)


def test_too_many_steady_states_are_refused(monkeypatch):
    monkeypatch.setitem(LIMITS, "steady states", 10)
    with pytest.raises(grn.InputError, match="more than 10 steady states"):
        join_evidence(COURSE, STEADY, PANEL)


def test_differences_in_depth_are_removed_from_added_samples():
    depth = np.geomspace(0.3, 3, 8)[[3, 7, 0, 5, 1, 6, 2, 4], None]
    data, _ = join_evidence(COURSE, STEADY * depth, None)
    np.testing.assert_allclose(data.values[10:], STEADY, rtol=0.2)
    assert "depth" in " ".join(data.notes)


def test_each_added_sample_is_a_point_after_the_time_course():
    config = prepare_run(COURSE, "kinetic", steady_states=STEADY, knockout_panel=[PANEL, PANEL])
    trajectories = config.trajectories
    assert np.bincount(trajectories.kinds).tolist() == [10, 8, 16]
    assert trajectories.starts.tolist() == [*range(9)]
    assert np.flatnonzero(trajectories.knocked_out[:, 3]).tolist() == [20, 28]
    assert "8 steady state samples, 16 knockout panel samples" in describe_run(config)
