"""``compare_conditions`` on planted differences, and its parts against direct computation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import grn_jax as grn
from grn_jax.cli import validation
from grn_jax.comparison.conditions import resolve_conditions
from grn_jax.comparison.differences import CHANGES, tabulate_differences
from grn_jax.features.filters import apply_decay_filter, build_clock
from grn_jax.files.names import COMPARISON_FILE
from grn_jax.output.analyses import read_analyses
from grn_jax.preparation import prepare_run

REGULATORS = ["R1", "R2", "R3"]
# Each target's regulator, and its slopes under mock and under infected, in which R3 is constant.
LINKS = {
    "shared": ("R1", 1.0, 1.0),
    "lost": ("R1", 1.0, 0.0),
    "gained": ("R2", 0.0, -1.0),
    "reversed": ("R2", 1.0, -1.0),
    "untested": ("R3", 1.0, 1.0),
    "shifted": ("R1", 0.0, 0.0),
}


def simulate_conditions(seed=0):
    """Four series of each condition. ``shifted`` has no regulator, and only changes its level."""
    rng, times, parts = np.random.default_rng(seed), np.arange(16.0), []
    clock = build_clock(np.zeros(16), times)
    for is_infected, number in np.ndindex(2, 4):
        paths = apply_decay_filter(rng.normal(0, 2, (16, 3)), clock, 0.5)
        paths[:, 2] *= 1 - is_infected
        part = pd.DataFrame(paths, columns=REGULATORS)
        driven = apply_decay_filter(apply_decay_filter(paths, clock, 1.25), clock, 1.0)
        for target, (regulator, *slopes) in LINKS.items():
            part[target] = slopes[is_infected] * driven[:, REGULATORS.index(regulator)]
        part["shifted"] += is_infected
        part += rng.normal(0, 0.15, part.shape)
        condition = "infected" if is_infected else "mock"
        parts.append(part.assign(time=times, series=f"{condition}:{number}"))
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="module")
def data():
    return grn.TimeCourse.from_frame(simulate_conditions())


def test_planted_differences_are_found_and_a_constant_regulator_is_not_one(data):
    options = {"chains": 2, "warmup": 120, "draws": 200, "progress": False}
    table = grn.compare_conditions(data, "mock", "infected", regulators=REGULATORS, **options)
    found = table[table["status"] != "uncertain"].set_index("target")
    assert found["status"].to_dict() == {
        "shared": "both",
        "lost": "A only",
        "gained": "B only",
        "reversed": "different effect",
        "untested": "regulator constant in B",
    }
    assert found.loc["untested", "probability_a_only"] < 0.7
    scale = data.to_frame()[list(data.genes)].std()
    for target in "shared", "lost", "gained", "reversed":
        regulator, before, after = LINKS[target]
        assert found.loc[target, "regulator"] == regulator
        expected = (after - before) * scale[regulator] / scale[target]
        assert found.loc[target, "difference"] == pytest.approx(expected, rel=0.25, abs=0.05)


def test_the_table_counts_the_draws_of_each_kind(data):
    pooled = prepare_run(data, "kinetic", regulators=REGULATORS)
    masks = np.array([np.char.startswith(pooled.trajectories.series, x) for x in ("mock", "inf")])
    # R2 is candidate 1 as shared, 4 in A only, 7 in B only and 10 as opposite. 12 is an input.
    slots = [(1, 12), (4, -1), (1, 7), (10, -1), (-1, -1)]
    slopes = [(1, 9), (2, 0), (1, -0.9), (0.5, 0), (0, 0)]
    parents, coefficients = np.full((1, 5, 9, 2), -1), np.zeros((1, 5, 9, 2, 3))
    parents[0, :, 3], coefficients[0, :, 3, :, 0] = slots, slopes
    table = tabulate_differences({"parents": parents, "coefficients": coefficients}, pooled, masks)
    (row,) = table.to_dict("records")
    assert (row["regulator"], row["target"], row["status"]) == ("R2", "shared", "uncertain")
    probabilities = [row[f"probability_{x}"] for x in ("a_only", "b_only", "both", "changed")]
    assert probabilities == pytest.approx([0.4, 0, 0.4, 0.6])
    effects = [row[name] for name in ("effect_a", "effect_b", "difference")]
    assert effects == pytest.approx([4.5 / 4, 0.6 / 4, -3.9 / 4])
    empty = {"parents": np.full_like(parents, -1), "coefficients": coefficients}
    assert tabulate_differences(empty, pooled, masks).shape == (0, table.shape[1])


def test_a_condition_is_a_series_a_list_or_a_part_of_labels(data):
    a, b = resolve_conditions(data, "mock:0, mock:1", "infected")
    assert a == ("mock:0,mock:1", ["mock:0", "mock:1"])
    assert b.series == [f"infected:{number}" for number in range(4)]
    a, b = resolve_conditions(data, 0, ["mock:1"])
    assert (a.series, b.series) == (["infected:0", "mock:0"], ["mock:1"])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("mock", "infect"), {}, "'infect' is not among the series"),
        (("mock", []), {}, "not among the series"),
        (("mock", "mock:1"), {}, "belong to both"),
        (("mock", "infected", "linear"), {}, "cannot compare conditions"),
        (("mock", "infected"), {"steady_states": "rest.tsv"}, "takes no steady_states"),
        (("mock", "infected"), {"inputs": ["light"]}, "'light' is not in the expression table"),
        (("mock", "infected"), {"knockouts": {"heat": "R1"}}, "series 'heat' is not among"),
    ],
)
def test_bad_input_is_refused(data, arguments, options, message):
    with pytest.raises(grn.InputError, match=message):
        grn.compare_conditions(data, *arguments, **options)


def test_a_condition_of_single_samples_is_refused(data):
    series = np.where((data.series == "mock:0") & (data.times == 15), "late", data.series)
    with pytest.raises(grn.InputError, match="'late' has 0 transition"):
        grn.compare_conditions(replace(data, series=series), "mock", "late")


@pytest.mark.thorough
def test_two_halves_of_one_condition_do_not_differ(data):
    halves = "mock:0,mock:1", "mock:2,mock:3"
    table = grn.compare_conditions(data, *halves, regulators=REGULATORS, progress=False)
    assert not table["status"].isin(CHANGES).any()
    both = table.loc[table["status"] == "both", "target"]
    assert set(both) == {"shared", "lost", "reversed", "untested"}


@pytest.mark.thorough
def test_the_command_writes_a_run_and_its_table(tmp_path, capsys):
    source, regulators, run = (tmp_path / name for name in ("data.tsv", "factors.txt", "run"))
    table = simulate_conditions().rename(columns={"lost": "=1+1"})
    table["series"] = table["series"].str.replace("mock", "=m")
    table.to_csv(source, sep="\t", index=False)
    regulators.write_text("\n".join(REGULATORS))
    validation.compare_conditions([source], "=m", "infected", run, regulators, quiet=True)
    assert "3 link(s) differ" in capsys.readouterr().out
    stored = read_analyses(run)[COMPARISON_FILE].set_index("target")
    assert "A only" in set(stored.loc[["=1+1"], "status"])
    assert "\t=" not in (run / COMPARISON_FILE).read_text()
    assert "shared" in set(grn.load(run).links["target"])
    with pytest.raises(grn.InputError, match="already exists"):
        validation.compare_conditions([source], "=m", "infected", run)
