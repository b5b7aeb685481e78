"""Single cells: every container gives the same bins, and the bins are the cells' means."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import grn_jax as grn
from benchmarks.cells import DATA_SETS, FAMILIES, score_method, simulate_unrelated_cells
from grn_jax.data import limits
from grn_jax.data.expression import as_time_course
from grn_jax.data.single_cells import matrices
from grn_jax.data.single_cells.binning import BIN_COUNT
from grn_jax.data.tables import delimited
from tests.data.test_inspect import run_inspect

CELLS, TIMES = simulate_unrelated_cells("sigmoids", 0, gene_count=4, cell_count=300)
TIME = TIMES.max(axis=1).rename("dpt")
LABELS = TIMES.idxmax(axis=1).mask(TIMES.notna().all(axis=1), "trunk").rename("branch")


@pytest.fixture(autouse=True)
def use_small_blocks(monkeypatch):
    monkeypatch.setattr(matrices, "CHUNK_VALUE_COUNT", 700)
    monkeypatch.setattr(delimited, "BLOCK_CELL_COUNT", 700)


def bin_cells(data=CELLS, pseudotime=TIMES, **options):
    return as_time_course(data, pseudotime=pseudotime, **options)


def make_anndata(cells=CELLS, obs=TIMES, convert=np.asarray):
    return anndata.AnnData(convert(cells.to_numpy()), obs.copy(), pd.DataFrame(index=cells.columns))


def assert_default_bins(data):
    pd.testing.assert_frame_equal(data.to_frame(), bin_cells().to_frame(), rtol=1e-12)


def test_each_cell_is_in_one_pool_on_one_of_its_branches():
    indicators = pd.DataFrame(np.eye(len(CELLS)) / 2, CELLS.index).add_prefix("g")
    data = bin_cells(indicators)
    is_member = data.values > 0
    assert (is_member.sum(0) == 1).all()
    assert is_member.sum(1).max() < 2 * is_member.sum(1).min()
    means = [CELLS[members].mean() for members in is_member]
    np.testing.assert_allclose(bin_cells().values, means)
    for branch in TIMES:
        previous_end = -np.inf
        for time in np.unique(data.times[data.series == branch]):
            own = TIMES[branch][is_member[(data.series == branch) & (data.times == time)].any(0)]
            assert time == own.median(skipna=False) and own.min() > previous_end
            previous_end = own.max()
    shared_counts = is_member[:, LABELS == "trunk"].sum(1)
    assert np.ptp(pd.Series(shared_counts).groupby(data.series).sum()) <= 1


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix, sparse.csc_array])
def test_anndata_in_memory_and_on_disk(convert, tmp_path):
    adata = make_anndata(obs=pd.concat([TIMES, TIME, LABELS], axis=1), convert=convert)
    adata.obsm["lineages"], adata.var["symbol"] = TIMES, list("ABCD")
    adata.write_h5ad(tmp_path / "cells.h5ad")
    for data in adata, tmp_path / "cells.h5ad":
        for pseudotime in ["branch0", "branch1"], "dpt,branch", "lineages", TIMES[::-1]:
            assert_default_bins(binned := bin_cells(data, pseudotime))
    assert binned.symbols == tuple("ABCD")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("beeline.csv", {"na_rep": "NA"}),
        ("from_r.tsv.gz", {"sep": "\t", "index_label": False}),
        ("excel.csv", {"sep": ";", "decimal": ",", "encoding": "utf-16", "index_label": "id"}),
    ],
)
def test_text_files_in_either_orientation(name, options, tmp_path):
    TIMES.to_csv(times_path := tmp_path / f"times_{name}", **options)
    for table in CELLS.T, CELLS.sample(frac=1, random_state=0):
        table.to_csv(tmp_path / name, **options)
        assert_default_bins(bin_cells(tmp_path / name, str(times_path)))


def test_names_in_the_last_column(tmp_path):
    for name, table in ("cells", CELLS.T), ("times", TIMES):
        table.assign(**{"": table.index}).to_csv(tmp_path / name, index=False)
    assert_default_bins(bin_cells(tmp_path / "cells", tmp_path / "times"))


def test_pseudotime_in_the_expression_table(tmp_path):
    table = pd.concat([LABELS, TIME, CELLS], axis=1)
    table.to_csv(tmp_path / "cells.csv")
    table.to_parquet(tmp_path / "cells.parquet")
    for data in table, tmp_path / "cells.csv", tmp_path / "cells.parquet":
        assert_default_bins(bin_cells(data, "dpt,branch"))
    assert_default_bins(bin_cells(pd.concat([TIMES, CELLS], axis=1).T, list(TIMES)))


def test_one_unnamed_column_and_barcodes_that_r_changed(tmp_path):
    TIME.rename(lambda name: f"{name}-1").to_csv(tmp_path / "times.csv", index_label=False)
    data = bin_cells(CELLS.T.add_suffix(".1"), tmp_path / "times.csv")
    np.testing.assert_allclose(data.values, bin_cells(pseudotime=TIME).values)
    assert set(data.series) == {"dpt"}


def test_branch_labels():
    def find_starts(labels):
        data = bin_cells(pseudotime=pd.concat([TIME, labels], axis=1))
        return pd.Series(data.times).groupby(data.series).min().round(1).clip(0.1).to_dict()

    numbered = LABELS.map({"trunk": 0, "branch0": 1, "branch1": 2})
    assert find_starts(numbered) == find_starts(numbered.replace(0, np.nan)) == {"1": 0.1, "2": 0.1}
    # A branch that includes the early cells is no trunk.
    assert find_starts(LABELS.replace("trunk", "branch0")) == {"branch0": 0.1, "branch1": 0.3}
    late = LABELS.mask((LABELS == "branch0") & (TIME > 0.7), "late")
    assert find_starts(late) == {"branch0": 0.1, "branch1": 0.1, "late": 0.7}


def test_ties_outliers_and_missing_values():
    days = (TIME * 4).astype(int) * 12
    assert set(bin_cells(pseudotime=days).times) == {0, 12, 24, 36}
    data = bin_cells(pseudotime=TIME.mask(TIME.rank() == 1, 1e6).mask(TIME.rank() == 2, np.inf))
    assert len(set(data.times)) >= BIN_COUNT // 2 and data.times.max() < 1
    assert "299 cells were binned" in data.notes[0] and TIME.nsmallest(2).index[1] in data.notes[1]
    gapped = CELLS.assign(g0=np.where(np.arange(len(CELLS)) % 4, 2.5, np.nan))
    np.testing.assert_allclose(bin_cells(gapped).values[:, 0], 2.5)


def test_counts_lose_depth_but_keep_a_dominant_gene_to_itself():
    rng = np.random.default_rng(0)
    rates = np.c_[20 + 400 * TIME, np.full((len(TIME), 29), 3.0)]
    counts = rng.poisson(rates * (4**TIME * rng.lognormal(0, 0.4, len(TIME))).to_numpy()[:, None])
    cells = pd.DataFrame(counts, CELLS.index).add_prefix("g")
    data = bin_cells(make_anndata(cells, convert=sparse.csr_matrix), TIME)
    slopes = np.polyfit(data.times, np.log(data.values), 1)[0]
    assert slopes[0] > 2 and abs(slopes[1:].mean()) < 0.05

    # Three genes cannot show the depth, but the library sizes do.
    sizes = cells.iloc[:, 1:].sum(axis=1).to_frame("total_counts")
    data = bin_cells(make_anndata(cells.iloc[:, 1:4], sizes), TIME)
    assert abs(np.polyfit(data.times, np.log(data.values), 1)[0].mean()) < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": make_anndata(), "pseudotime": "dpt"}, "'dpt', which is neither .* 'branch0'"),
        ({"pseudotime": TIME.to_numpy()}, "must be a file"),
        ({"pseudotime": TIMES.add_prefix("x", axis=0)}, "names no cell"),
        ({"pseudotime": TIMES.iloc[[0, 0, 1]]}, "duplicate cell 'cell0'"),
        ({"pseudotime": TIMES.fillna(0)}, "are not branches"),
        ({"pseudotime": LABELS}, "not a number"),
        ({"pseudotime": TIME * np.nan}, "No cell has a finite"),
        ({"pseudotime": TIME * 0}, "A branch needs 3 bins"),
        ({"pseudotime": TIME[:12]}, "A branch needs 3 bins"),
        ({"pseudotime": pd.concat([TIME, LABELS + TIME.index], axis=1)}, "100 branches"),
        ({"data": CELLS.assign(g2=np.inf)}, "'g2' has an infinite value"),
        ({"data": CELLS.rename(columns={"g1": "g0"})}, "duplicate gene 'g0'"),
        ({"data": anndata.AnnData(obs=TIMES)}, "no expression in X"),
        ({"times": "1,2,3"}, "takes no times"),
        ({"data": ["a.csv", "b.csv"]}, "one expression file"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(grn.InputError, match=message):
        bin_cells(**options)


def test_faults_in_later_blocks(tmp_path, monkeypatch):
    path, text = tmp_path / "cells.csv", CELLS.to_csv()
    for row, message in ("x,1,2", "3 cells"), ("x,1,2,3,4,5", "6 cells"), ("x,1,2,3,a", "'a' is"):
        path.write_text(text + row)
        with pytest.raises(grn.InputError, match=f"line 302.*{message}"):
            bin_cells(path)
    for quantity in "values", "bytes of text":
        monkeypatch.setitem(limits.SINGLE_CELL_LIMITS, quantity, 1000)
        with pytest.raises(grn.InputError, match=f"1,000 {quantity}, the limit"):
            bin_cells(path)


def test_cells_without_pseudotime_are_refused():
    names = [f"E{7 * index}_{index % 90}" for index in range(len(CELLS))]
    with pytest.raises(grn.InputError, match="--pseudotime"):
        grn.TimeCourse.from_frame(CELLS.set_axis(names).T)


def test_inspect(tmp_path):
    make_anndata().write_h5ad(path := tmp_path / "cells.h5ad")
    output = run_inspect(path, "--pseudotime", "branch0,branch1")
    assert "4 genes, 2 series" in output and "300 cells were binned" in output


@pytest.mark.thorough
def test_a_run_resumes_only_on_its_own_pseudotime(tmp_path):
    options = {"out": tmp_path, "chains": 2, "warmup": 40, "progress": False}
    grn.infer(make_anndata(), pseudotime=list(TIMES), draws=40, **options)
    resumed = grn.infer(make_anndata(), pseudotime=TIMES, draws=80, resume=True, **options)
    assert resumed.source["posterior"].sizes["draw"] == 80
    with pytest.raises(grn.InputError, match="differs from it in its data"):
        grn.infer(make_anndata(), pseudotime=TIME, resume=True, **options)


@pytest.mark.thorough
@pytest.mark.parametrize("family", FAMILIES)
def test_unrelated_genes_have_no_links(family):
    cells, times = simulate_unrelated_cells(family, 0)
    assert grn.infer(cells, pseudotime=times, progress=False).links.empty


@pytest.mark.thorough
def test_accuracy_on_beeline(shared):
    # The random forest's mean is 0.36.
    assert np.mean([score_method(name, "kinetic", 0)["aupr"] for name in DATA_SETS]) > 1.4 * 0.36
