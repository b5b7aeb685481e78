"""One small experiment in every layout and format, and the options that settle ambiguous ones."""

import gzip
from itertools import product

import numpy as np
import pandas as pd
import pytest

import grn_jax as grn
from grn_jax.data import limits
from grn_jax.data.description import describe_data

GENES = ["NA", "nan", "7157", "=1+1"]
DESIGN = ["series", "replicate", "time"]
SAMPLES = pd.DataFrame(product(["WT", "KO"], ["1", "2"], [0.0, 2.0, 6.0, 12.0]), columns=DESIGN)
VALUES = pd.DataFrame(np.random.default_rng(0).normal(5, 1, (16, 4)).round(4), columns=GENES)
PLAIN = pd.concat([SAMPLES, VALUES], axis=1)
SHEET = SAMPLES.assign(sample=[f"S{number}" for number in range(16)])


def names(pattern):
    return [pattern.format(s=s, r=r, t=f"{t:g}", L="AB"[int(r) - 1]) for s, r, t in SAMPLES.values]


def in_rows(pattern="{s}_{t}h_rep{r}"):
    return VALUES.set_axis(names(pattern)).T.rename_axis("gene")


def assert_is_the_experiment(data):
    def ordered(frame):
        return frame.set_index(DESIGN).sort_index()[GENES]

    assert sorted(data.genes) == sorted(GENES)
    found = data.to_frame().replace({"replicate": {"A": "1", "B": "2"}})
    pd.testing.assert_frame_equal(
        ordered(found), ordered(PLAIN), check_index_type=False, check_column_type=False
    )


LAYOUTS = {
    "plain": PLAIN.set_index(DESIGN),
    "named rows": PLAIN.set_axis(SHEET["sample"]).assign(operator="me"),
    "condition": PLAIN.rename(columns={"series": "Genotype", "time": "Time (h)"}),
    "samples in rows": in_rows().T.rename_axis(columns=None),
    "genes in rows": in_rows(),
    "annotated": in_rows().assign(description="a kinase, putative", Length=1200),
    "header rows": PLAIN.set_index(DESIGN).T,
    "long": PLAIN.melt(DESIGN, var_name="gene"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "kind", ["frame", "shuffled", "csv", "tsv.gz", "de.csv", "xlsx", "parquet"]
)
def test_layouts_in_every_format(tmp_path, layout, kind):
    frame, path = LAYOUTS[layout], tmp_path / f"table.{kind}"
    if kind in ("frame", "shuffled"):
        if kind == "shuffled":
            frame = frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
        assert_is_the_experiment(grn.TimeCourse.from_frame(frame))
        return
    if kind == "xlsx":
        with pd.ExcelWriter(path, engine="openpyxl") as book:
            pd.DataFrame({"About": ["a first try"]}).to_excel(book, sheet_name="notes")
            frame.to_excel(book, sheet_name="data", startrow=2, startcol=1)
            for row in book.sheets["data"].iter_rows():
                for cell in (cell for cell in row if cell.data_type == "f"):
                    cell.data_type = "s"
    elif kind == "parquet":
        frame.to_parquet(path)
    else:
        style = {"csv": {}, "tsv.gz": {"sep": "\t"}, "de.csv": {"sep": ";", "decimal": ","}}
        frame.to_csv(path, **style[kind])
    assert_is_the_experiment(grn.read_expression(path))


@pytest.mark.parametrize(
    "pattern",
    ["{s}_T{t}_R{r}", "{s}.ZT{t}.{r}", "{s} {t} h, replicate {r}", "{t}hr-{s}-{L}", "{s}_{t}_{r}"],
)
def test_sample_names(pattern):
    assert_is_the_experiment(grn.TimeCourse.from_frame(in_rows(pattern)))


def from_names(header, **options):
    columns = header.split()
    frame = pd.DataFrame(VALUES.to_numpy()[: len(columns)].T, index=GENES, columns=columns)
    return grn.TimeCourse.from_frame(frame, **options)


@pytest.mark.parametrize(
    ("header", "times", "replicates"),
    [
        ("T0 T0.5 T1 T1.5", [0, 0.5, 1, 1.5], "1111"),
        ("T12 t00 T06", [12, 0, 6], "111"),
        ("0 30min 1h 1d", [0, 0.5, 1, 24], "1111"),
        ("-1h 0h 1h", [-1, 0, 1], "111"),
        ("CT2.1 CT2.2 CT4.1 CT4.2 CT6.1 CT6.2", [2, 2, 4, 4, 6, 6], "121212"),
        ("X0h X0h.1 X2h X2h.1 X4h X4h.1", [0, 0, 2, 2, 4, 4], "121212"),
        ("0 0 2 2 4 4", [0, 0, 2, 2, 4, 4], "121212"),
        ("V1 V2 V3 V1 V2 V3", [1, 2, 3, 1, 2, 3], "111222"),
        ("0h 1h30 1h_45min 1d12h", [0, 1.5, 1.75, 36], "1111"),
        ("minus2h 0h ½h 1h", [-2, 0, 0.5, 1], "1111"),
        ("8pm 10pm midnight 2am", [20, 22, 24, 26], "1111"),
        ("ZT0 ZT12 ZT16 ZT4 ZT8", [0, 12, 16, 4, 8], "11111"),
        ("T0.1.S1 T0.2.S2 T1.1.S3 T1.2.S4 T2.1.S5 T2.2.S6", [0, 0, 1, 1, 2, 2], "121212"),
        ("0h 0h_2 1h 1h_2 2h 2h_2", [0, 0, 1, 1, 2, 2], "121212"),
        ("untreated_0h dex_1h dex_2h dex_4h", [0, 1, 2, 4], "1111"),
        ("t0_rep1 t1_rep1_redo t2_rep1_redo t3_rep1_redo t4_rep1", [0, 1, 2, 3, 4], "11111"),
    ],
)
def test_times_and_replicates_of_one_series(header, times, replicates):
    data = from_names(header)
    assert (data.times.tolist(), "".join(data.replicates)) == (times, replicates)
    assert len(set(data.series)) == 1


@pytest.mark.parametrize(
    ("header", "cause", "options", "result"),
    [
        ("t00 t05 t1 t5", "0.5 or 5.*--times.*--samples", {"times": "0,0.5,1,5"}, "1 series of 4"),
        ("S1 S2 S3", "--times", {"times": [0, 1, 5]}, "1 series of 3"),
        ("T0 T1 T2 T0 T1 T2", "--repeats", {"repeats": "series"}, "2 series of 3 times, 1 rep"),
        ("T0 T1 T2 T0 T1 T2", "--repeats", {"repeats": "replicates"}, "1 series of 3 times, 2 r"),
    ],
)
def test_ambiguous_names_name_the_option_that_settles_them(header, cause, options, result):
    with pytest.raises(grn.InputError, match=cause):
        from_names(header)
    assert result in str(from_names(header, **options))


@pytest.mark.parametrize(
    ("header", "options", "cause"),
    [
        ("T0 T1 T2", {"times": "0,1"}, "2 times were given for 3 samples"),
        ("T0 T1 T2", {"times": "0,1,soon"}, "list of numbers"),
        ("T0 T1 T2", {"repeats": "both"}, "Unknown repeats"),
        ("a_0h a_1h a_2h b_3h b_4h b_5h", {}, "whether 'a', 'b' are separate.*--repeats"),
        ("T0 T0_5 T1 T1_5 T2", {}, "only some names have a number"),
        ("0-2h 2-4h 4-6h", {}, "a decimal or a range"),
        ("m2h m1h 0h 1h 2h", {}, "may be a negative time"),
        ("12h 16h 20h 0h 4h", {}, "past midnight"),
        ("Col.0.2h Col.0.4h Col.0.8h", {}, "may belong to a name"),
        ("01/02/2024 02/02/2024 04/02/2024", {}, "the day or with the month"),
        ("T0.1uM T2.1uM T4.1uM T0.50uM", {}, "where the time ends"),
        ("27-Feb 28-Feb 1-Mar", {}, "depends on the year"),
        ("T0 T1 T2", {"roles": {"age": "time"}}, "'age': no such heading"),
    ],
)
def test_unusable_names_and_options(header, options, cause):
    with pytest.raises(grn.InputError, match=cause):
        from_names(header, **options)


def test_an_unknown_label_that_tells_samples_apart_is_not_averaged_away():
    frame = PLAIN.rename(columns={"series": "diet"}).sort_values(["time", "diet"])
    with pytest.raises(grn.InputError, match=r"differ in their 'diet'.*--repeats"):
        grn.TimeCourse.from_frame(frame)
    assert_is_the_experiment(grn.TimeCourse.from_frame(frame, repeats="series"))


def test_numbers_on_both_sides_need_the_orientation(file):
    path = file("time,0,2,4\n7157,1.5,2,3\n672,4,5.5,6\n1956,7,8,9.5\n")
    with pytest.raises(grn.InputError, match="--genes-in"):
        grn.read_expression(path)
    assert grn.read_expression(path, genes_in="rows").genes == ("7157", "672", "1956")


def test_two_header_rows_and_bare_carriage_returns(file):
    rows = [['"sample,replicate"', *names("{s}:{L}")], ["hours", *names("{t}")], [""] * 17]
    rows += [[gene, *map(str, VALUES[gene])] for gene in GENES]
    data = grn.read_expression(file("\r".join(map(",".join, rows))))
    assert_is_the_experiment(data)
    assert "Series 'WT', 'KO': 4 times (0, 2, 6, 12), replicates 'A', 'B'." in describe_data(data)


def test_what_was_left_out_is_told():
    text = describe_data(grn.TimeCourse.from_frame(LAYOUTS["annotated"]))
    assert "neither genes nor samples: 'description', 'Length'" in text


@pytest.mark.parametrize("in_titles", [True, False])
def test_geo_series_matrix(file, in_titles):
    def line(heading, cells):
        return "\t".join([heading, *(f'"{cell}"' for cell in cells)]) + "\n"

    table = VALUES.set_axis([f"GSM{number}" for number in range(100, 116)]).T
    text = line("!Series_title", ["Time, 5 µM"]) + "\n"
    text += line("!Sample_title", names("{s}, {t} h, biological rep {r}" if in_titles else "a"))
    for pattern in [] if in_titles else ["genotype: {s}", "time: {t} h", "replicate: {r}"]:
        text += line("!Sample_characteristics_ch1", names(pattern))
    text += "!series_matrix_table_begin\n" + table.to_csv(sep="\t", index_label="ID_REF")
    content = gzip.compress((text + "!series_matrix_table_end\n").encode("latin-1"))
    assert_is_the_experiment(grn.read_expression(file(content)))


@pytest.mark.parametrize(
    ("by", "pattern"),
    [
        ("rep{r}", "{s}_{t}h_rep{r}"),
        ("rep{r}", "{s}_{t}h"),
        ("{s}", "{t}h_rep{r}"),
        ("{s}_rep{r}", "{t}h"),
        ("{t}", "{s}_{t}h_rep{r}"),
    ],
)
def test_one_file_a_replicate_a_series_or_a_time(file, by, pattern):
    table, stems = in_rows(pattern), np.array(names(by))
    files = [file(table.loc[:, stems == stem].to_csv(), f"{stem}.csv") for stem in set(stems)]
    assert_is_the_experiment(grn.read_expression(files))


def test_plain_files_are_series_unless_called_replicates(file):
    files = [
        file(part.drop(columns=DESIGN[:2]).to_csv(index=False), f"{series}_rep{number}.csv")
        for (series, number), part in PLAIN.groupby(DESIGN[:2])
    ]
    assert "4 series" in str(grn.read_expression(files))
    assert "--repeats replicates" in describe_data(grn.read_expression(files))
    assert_is_the_experiment(grn.read_expression(files, repeats="replicates"))
    sheet = pd.DataFrame([(path.name, *path.stem.split("_rep")) for path in files])
    sheet.columns = ["file", "series", "replicate"]
    assert_is_the_experiment(grn.read_expression(files, samples=sheet))


def test_sample_sheets(file):
    table = VALUES.set_axis(SHEET["sample"].tolist())
    sheet = SHEET.rename(columns={"series": "Condition"})
    for frame, samples in product(
        [table, table.T],
        [sheet[::-1], sheet.drop(columns="replicate"), file(sheet.to_csv(sep=";", index=False))],
    ):
        assert_is_the_experiment(grn.TimeCourse.from_frame(frame, samples=samples))
    fewer = grn.TimeCourse.from_frame(table, samples=sheet[1:])
    assert "does not list them: 'S0'" in describe_data(fewer)
    with pytest.raises(grn.InputError, match="lists 'S99', which the data lack, but not 'S3'"):
        grn.TimeCourse.from_frame(table, samples=sheet.replace("S3", "S99"))


def test_a_sheet_can_share_a_start_between_series():
    sheet = pd.DataFrame({"id": [*"zabzcd"], "series": [*"xxxyyy"], "time": [0, 1, 2] * 2})
    data = from_names("z a b c d", samples=sheet)
    assert "2 series of 3 times" in str(data)
    np.testing.assert_array_equal(data.values[data.times == 0], VALUES.to_numpy()[[0, 0]])


def test_anndata(tmp_path):
    anndata = pytest.importorskip("anndata")
    labelled = anndata.AnnData(VALUES.set_axis(SHEET["sample"]), obs=SHEET.set_index("sample"))
    for adata in labelled, labelled.T, anndata.AnnData(in_rows().T):
        assert_is_the_experiment(grn.TimeCourse.from_anndata(adata))
    with pd.option_context("future.infer_string", False):
        obs = SHEET.astype({"series": object, "replicate": object, "sample": object})
        labelled = anndata.AnnData(VALUES.to_numpy(), obs=obs.set_index("sample"))
        labelled.var_names = GENES
        labelled.write_h5ad(tmp_path / "data.h5ad")
    assert_is_the_experiment(grn.read_expression(tmp_path / "data.h5ad"))


def test_a_workbook_with_two_tables_needs_the_worksheet(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        in_rows()[:3].to_excel(book, sheet_name="raw")
        in_rows()[:2].to_excel(book, sheet_name="filtered")
    with pytest.raises(grn.InputError, match=r"'raw', 'filtered'.*--worksheet"):
        grn.read_expression(path)
    assert grn.read_expression(path, worksheet="filtered").genes == ("NA", "nan")


@pytest.mark.parametrize("what", [name for name in limits.LIMITS if name != "steady states"])
def test_each_limit_is_refused_by_name(file, monkeypatch, what):
    monkeypatch.setitem(limits.LIMITS, what, 500 if what == "bytes" else 3)
    content = gzip.compress(in_rows().to_csv().encode())
    assert len(content) < 500
    with pytest.raises(grn.InputError, match=f"{what}, the limit"):
        grn.read_expression(file(content))


@pytest.mark.parametrize(
    "start", [b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\x89HDF", b"\xd0\xcf\x11\xe0"]
)
def test_damaged_files(file, start):
    with pytest.raises(grn.InputError, match=r"Cannot read|needs the package"):
        grn.read_expression(file(start + bytes(range(200))))


@pytest.mark.parametrize(
    ("pattern", "summary", "last"),
    [
        ("arth800/*expr.tsv", "800 genes, 1 series of 11 times, 2 rep", 24),
        ("hela/*series.tsv", "9 genes, 1 series of 47 times, 1 rep", 46),
        ("irma/*series.tsv", "5 genes, 9 series of 10 to 21 times, 1 rep", 290),
        ("locke*/*ODE.txt", "5 genes, 1 series of 50 times, 1 rep", 50),
        ("locke*/*Reps.txt", "5 genes, 1 series of 50 times, 4 rep", 50),
        ("user_files/Botrytis*", "96 genes, 2 series of 24 times, 4 rep", 48),
        ("user_files/csi*", "10 genes, 5 series of 21 times, 1 rep", 1000),
        ("user_files/echo*", "12 genes, 1 series of 24 times, 3 rep", 48),
        ("user_files/GSE*", "9335 genes, 1 series of 36 times, 1 rep", 36),
        ("user_files/dyngenie3/*", "10 genes, 3 series of 10 to 21 times, 1 rep", 1000),
        ("user_files/a549_dex/*", "2768 genes, 1 series of 12 times, 4 rep", 12),
    ],
)
def test_real_files(shared, pattern, summary, last):
    times = [0, 0.5, *range(1, 9), 10, 12] if "a549" in pattern else None
    data = grn.read_expression(sorted((shared / "data").glob(pattern)), times=times)
    assert str(data).startswith(summary)
    assert data.times.max() == last
