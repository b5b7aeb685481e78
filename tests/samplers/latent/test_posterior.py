"""What a user gets from the models with latent paths."""

import numpy as np
import pandas as pd
import pytest

import grn_jax as grn
from benchmarks.common import PAIR, reference_case
from benchmarks.uncoupled import FAMILIES, uncoupled
from grn_jax.data.trajectories import prepare
from grn_jax.samplers.latent.grid import make_grid
from tests.examples import autoregression, probabilities, sample

pytestmark = pytest.mark.filterwarnings("ignore::grn_jax.InferenceWarning")


@pytest.mark.thorough
@pytest.mark.parametrize("model", ["linear-gaussian", "linear-student"])
def test_the_replicate_models_agree_with_grenits(shared, model):
    reference = pd.read_csv(shared / "reference" / f"clock_replicates.{model}.tsv", sep="\t")
    idata = sample(reference_case("clock_replicates")[0], model, draws=4000)
    both = grn.edge_table(idata).merge(reference, on=PAIR, validate="1:1")
    difference = both["probability"] - (both["chain1"] + both["chain2"]) / 2
    expected = both["mcse"] ** 2 + (both["chain1"] - both["chain2"]) ** 2 / 4
    assert (difference**2).mean() < 3 * expected.mean()
    assert difference.abs().max() < 0.12


@pytest.mark.thorough
def test_student_errors_keep_the_network_and_name_the_outliers():
    rng = np.random.default_rng(0)
    true = rng.normal(size=(50, 5))
    for time in range(1, 50):
        true[time, 1:] = 0.85 * true[time - 1, :-1] + 0.5 * true[time, 1:]
    values = np.tile(true, (4, 1)) + 0.2 * rng.normal(size=(200, 5))
    wild = rng.random(values.shape) < 0.06
    values += wild * rng.choice([-12, 12], values.shape)
    frame = pd.DataFrame(values, columns=[*"abcde"])
    frame = frame.assign(time=np.arange(200) % 50, replicate=np.arange(200) // 50)
    gaussian, student = (sample(frame, f"linear-{law}") for law in ("gaussian", "student"))
    chain = np.eye(5, k=-1, dtype=bool)
    assert ((probabilities(student) > 0.9) == chain).all()
    assert probabilities(gaussian)[chain].mean() < 0.6

    found = grn.outlier_table(student, below=0.03)
    rows = 50 * found["replicate"].astype(int) + found["time"].astype(int)
    planted = wild[rows, found["gene"].map("abcde".index)]
    assert min(planted.mean(), planted.sum() / wild.sum()) > 0.9
    with pytest.raises(grn.InputError, match="Student"):
        grn.outlier_table(gaussian)


def experiment():
    """A hub with four targets, light, a knockout, a hidden shift, a gap and ragged replicates."""
    rng = np.random.default_rng(0)
    paths = np.zeros((3, 30, 9))
    light = np.arange(30) // 4 % 2
    paths[..., 8] = light
    for time in range(1, 30):
        before, now = paths[:, time - 1], paths[:, time]
        now[:, :8] = 0.4 * before[:, :8] + 0.3 * rng.normal(size=(3, 8))
        now[:, 0] += rng.normal(size=3)
        now[:, 1:5] += np.tanh(before[:, :1]) * [1, -1, 1, 1]
        now[:, 5] += 1.5 * before[:, 8]
        now[1, 6] += 2.0 * (time > 12)
        now[2, 1] = -2
    series, time = np.indices((3, 30)).reshape(2, -1)
    truth = pd.DataFrame(paths.reshape(90, 9), columns=["hub", *"abcd", "lit", "up", "x", "light"])
    truth = truth.assign(series=np.array(["wt", "hot", "mutant"])[series], time=time)
    frame = pd.concat(
        [truth.assign(replicate=1), truth[:70].assign(replicate=2)], ignore_index=True
    )
    frame.iloc[:, :8] += 0.3 * rng.normal(size=(160, 8))
    frame.loc[::17, "c"] = np.nan
    return frame[~frame["time"].isin([20, 21])], truth


def test_latent_finds_what_was_planted(tmp_path):
    frame, truth = experiment()
    options = {"inputs": "light", "knockouts": {"mutant": "a"}, "progress": False}
    network = grn.infer(frame, "latent", out=tmp_path, chains=4, draws=300, **options)
    links = network.links.sort_values("target")
    assert links[PAIR].to_numpy().tolist() == [["hub", gene] for gene in "abcd"]
    assert np.sign(links["effect"]).tolist() == [1, -1, 1, 1]

    idata = grn.load(tmp_path / "posterior.nc")
    hubs = grn.hub_table(idata)
    assert hubs["regulator"][0] == "hub"
    assert hubs["rate"][0] > 2 * hubs["rate"][1]
    assert grn.input_table(idata).query("probability > 0.5")["gene"].tolist() == ["lit"]
    shift = grn.shift_table(idata).query("gene == 'up' and series == 'hot'").iloc[0]
    assert (shift["time"], shift["effect"] > 0) == (12, True)

    truth = truth.melt(["series", "time"], var_name="gene")
    paths = grn.path_table(idata).merge(truth)
    assert len(paths) == 90 * 8
    assert 0.8 < paths["value"].between(paths["low"], paths["high"]).mean() < 0.99
    curve = grn.response_curve(idata, "hub", "c").set_index("expression")["response"]
    assert np.corrcoef(curve, np.tanh(curve.index))[0, 1] > 0.97


@pytest.mark.thorough
@pytest.mark.parametrize("family", FAMILIES)
def test_uncoupled_genes_get_no_confident_link(family):
    network = grn.infer(
        uncoupled(family, 100, times=24), "latent", chains=4, draws=100, progress=False
    )
    assert len(network.links) <= 3
    assert network.edges["probability"].max() < 0.9


@pytest.mark.thorough
def test_latent_beats_the_linear_model_on_hill_kinetics():
    data, gold, _ = grn.simulate_kinetics(genes=20, seed=0)
    latent, linear = (
        grn.score(grn.edge_table(sample(data, model, chains=4, draws=200)), gold)
        for model in ("latent", "linear")
    )
    assert latent.aupr > linear.aupr + 0.05


@pytest.mark.parametrize(("power", "expected"), [(0, "none"), (0.5, "sqrt"), (1, "log")])
def test_the_transform_follows_the_noise(power, expected):
    rng, time = np.random.default_rng(0), np.arange(60)
    level = 100 * np.exp(1.2 * np.sin(time[:, None] / 8 + rng.uniform(0, 7, 40)))
    values = level + 12 * (level / 100) ** power * rng.normal(size=level.shape) / (1 + (power == 0))
    data = grn.TimeCourse.from_frame(pd.DataFrame(values).add_prefix("g").assign(time=time))
    assert prepare(data, stabilise=True).transform == expected
    assert prepare(data).transform == "none"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"inputs": "dark"}, "'dark' is not in the expression table"),
        ({"inputs": "light", "model": "linear"}, "takes no inputs"),
        ({"knockouts": {"cold": "a"}}, "series 'cold'"),
        ({"knockouts": dict.fromkeys(["wt", "hot", "mutant"], "a")}, "in every series"),
        ({"transform": "log"}, "no negative values"),
    ],
)
def test_a_wrong_description_of_the_experiment_is_named(options, cause):
    with pytest.raises(grn.InputError, match=cause):
        grn.sample(experiment()[0], **{"model": "latent"} | options)


def test_a_series_with_many_long_gaps_is_within_the_limit():
    times = np.cumsum([1] * 100 + [50] * 50, dtype=float)
    frame = autoregression(0, times=150).assign(time=times)
    grid = make_grid(prepare(grn.TimeCourse.from_frame(frame)), grn.models.PRESETS["latent"])
    assert len(grid.sample_indices) == 150
