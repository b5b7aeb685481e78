"""The tables of the kinetic regression: for each level, what its whitening makes of the data.

With Z the candidates' columns at a level's decay rate and Q its inverse covariance, a vector's
*dual* is Q times it, so that any product with a column is a dot product over the points.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.typing import NDArray

from grn_jax.arrays import Array
from grn_jax.backend.padding import VECTOR_WIDTH, list_set_indices, pad_axis, round_up
from grn_jax.data.trajectories import Trajectories
from grn_jax.errors import InputError
from grn_jax.features.columns import ColumnLayout
from grn_jax.features.filters import Clock, apply_decay_filter, build_clock
from grn_jax.features.kinetic import Proteins, build_kinetic_inputs, compute_proteins, filter_inputs
from grn_jax.features.knockouts import compute_knockout_log_odds
from grn_jax.features.sample_effects import estimate_noise_factors
from grn_jax.features.whitening import Whitener
from grn_jax.models import Kinetics, Model
from grn_jax.models.kinetics import INPUT_PRIORS, ProteinLag
from grn_jax.moves.cholesky import Triangle, build_triangle
from grn_jax.samplers.common.link_prior import FORCED_LOG_ODDS, compute_log_factors
from grn_jax.samplers.kinetic.calibration import choose_likelihood_power, choose_protein_lag
from grn_jax.samplers.protocol import Partitioned, SamplerInputs

type Transform = Callable[[NDArray], NDArray]

MAX_SERIES_LENGTH = 1000
MAX_CPU_GRAM_SIZE = 100_000_000
"""Beyond this many values, a CPU computes each row of a Gram matrix when it needs it."""
IMPUTATION_BLOCK_SIZE = 32


@jax.tree_util.register_static
@dataclass(frozen=True)
class KineticConfig:
    columns: ColumnLayout
    block_size: int
    levels_per_rate: int


class KineticDesign(NamedTuple):
    config: KineticConfig
    features: Float[Array, "rate point column"]
    features_by_column: Float[Array, "rate column point"]
    gram: Float[Array, "level column column"] | None
    gram_blocks: Triangle
    """Each entry is (level, candidate)."""
    feature_duals: Float[Array, "level column point"] | None
    """Only without the Gram matrices, or with missing values."""
    point_duals: Float[Array, "level incomplete point"] | None
    """Of the unit vectors at the points where some target is missing."""
    incomplete_points: Int[Array, " incomplete"]
    neighbours: Int[Array, "level neighbour"]
    input_kinds: Float[Array, "kind candidate"]
    """One-hot, and zero for regulators and padding."""
    noise_shape: Float[Array, ""]
    likelihood_power: Float[Array, ""]
    protein_lag: Float[Array, ""]
    protein_delay: Float[Array, ""]


class KineticTarget(NamedTuple):
    response_duals: Float[Array, "level point"]
    """Of the response, with 0 where it is missing. A visit gets all targets', and its ``row``."""
    response_squares: Float[Array, " level"]
    level_offsets: Float[Array, " level"]
    """What tempering adds to a level's log weight where values are missing."""
    residual_count: Float[Array, ""]
    """The tempered number of observed contrasts, plus the imputed ones."""
    missing: Int[Array, " missing"]
    """Indices among the incomplete points."""
    missing_count: Int[Array, ""]
    link_log_odds: Float[Array, " candidate"]
    is_real: Bool[Array, ""]
    fold: Int[Array, ""]
    """Which copy of the features it uses. The copies follow each other along rate and level."""
    row: Int[Array, ""] = None


def prepare_data(
    model: Model,
    inputs: SamplerInputs,
    transform_functions: Transform | None = None,
    max_gram_size: int = 0,
) -> Partitioned:
    """``transform_functions`` maps the regulators' (fold, point, function, regulator) values.

    ``max_gram_size`` raises ``MAX_CPU_GRAM_SIZE``.
    """
    kinetics, (trajectories, candidates, layout, *_) = model.observation, inputs
    assert isinstance(kinetics, Kinetics)
    values = trajectories.values
    clock = build_clock(trajectories.series, trajectories.times, trajectories.kinds)
    if (length := max(part.stop - part.start for part in clock.series)) > MAX_SERIES_LENGTH:
        raise InputError(
            f"A series has {length:,} times, and the kinetic model takes {MAX_SERIES_LENGTH:,}. "
            "Use the model linear, or average neighbouring times."
        )
    lag = (
        ProteinLag(kinetics.protein_lag, kinetics.protein_delay)
        if kinetics.protein_lag
        else choose_protein_lag(values, clock, candidates)
    )
    power = kinetics.likelihood_power or choose_likelihood_power(values, clock)
    proteins = compute_proteins(trajectories, candidates, clock, model, lag)
    columns, features, kinds = _build_features(model, inputs, clock, proteins, transform_functions)

    is_missing = _find_missing(trajectories, clock)
    incomplete = np.flatnonzero(is_missing.any(1))
    missing, missing_count = list_set_indices(is_missing[incomplete].T)
    level_count = math.prod(kinetics.grid_shape)
    gram_size = len(features) * level_count * features.shape[-1] ** 2
    has_gram = not layout.vectorized and gram_size <= max(max_gram_size, MAX_CPU_GRAM_SIZE)
    noise = estimate_noise_factors(trajectories, clock, kinetics.sample_effects)
    tables: dict[str, NDArray] = {}
    responses = np.where(is_missing, 0, values)

    def store_tables(own: Iterator[tuple[str, NDArray]], start: int, size: int) -> None:
        for name, table in own:
            if name not in tables:
                tables[name] = np.empty((size, *table.shape[1:]), inputs.dtype)
            tables[name][start : start + len(table)] = table

    for index, rate in enumerate(kinetics.decay_rates):
        whitener = Whitener(clock, noise, rate, kinetics.variance_grids)
        start = index * whitener.level_count
        store_tables(_tabulate_responses(whitener, responses, incomplete), start, level_count)
        for fold, own in enumerate(features[:, index]):
            needs_duals = len(incomplete) > 0 or not has_gram
            by_name = _tabulate_features(
                whitener, own, columns, needs_duals, has_gram, inputs.dtype
            )
            store_tables(by_name, fold * level_count + start, len(features) * level_count)

    log_odds = compute_log_factors(candidates, FORCED_LOG_ODDS)
    evidence = compute_knockout_log_odds(trajectories, candidates.regulators)
    folds = np.zeros(len(log_odds), np.int32)
    if proteins.activities is not None:
        evidence = evidence + proteins.activities.log_odds
        folds = proteins.activities.folds % len(features)
    np.add(log_odds, evidence, out=log_odds, where=candidates.free)
    log_odds = np.pad(log_odds, ((0, 0), (0, len(kinds))))
    targets = KineticTarget(
        response_duals=tables.pop("response_duals").swapaxes(0, 1),
        response_squares=tables["response_squares"].T,
        level_offsets=np.zeros((len(log_odds), level_count)),
        residual_count=missing_count
        + power * (len(values) - clock.intercepts.shape[1] - missing_count),
        missing=pad_axis(missing, 1, size=round_up(missing.shape[1], IMPUTATION_BLOCK_SIZE)),
        missing_count=missing_count,
        link_log_odds=None,
        is_real=np.ones(len(log_odds), bool),
        fold=folds,
    )
    for target in np.flatnonzero(missing_count):
        # The imputed values make the determinant count in full, and it must count to the power.
        own_missing = missing[target, : missing_count[target]]
        block = tables["point_duals"][:, own_missing[:, None], incomplete[own_missing]]
        targets.level_offsets[target] = (1 - power) * np.linalg.slogdet(block.astype(float))[1] / 2

    kind_names = np.array([kind for kind in INPUT_PRIORS if kind != "outlier" or kind in kinds])
    padded_kinds = np.zeros((len(kind_names), columns.candidate_count))
    padded_kinds[:, columns.regulator_count : log_odds.shape[1]] = kinds == kind_names[:, None]
    features = pad_axis(features.reshape(-1, *features.shape[2:]), 1)
    design = KineticDesign(
        config=KineticConfig(columns, layout.block_size, math.prod(kinetics.grid_shape[1:])),
        features=features,
        features_by_column=features.mT,
        gram=tables.get("gram"),
        gram_blocks=build_triangle(columns.function_count, lambda i, j: tables[f"block {i} {j}"]),
        feature_duals=tables.get("feature_duals"),
        point_duals=tables.get("point_duals"),
        incomplete_points=incomplete.astype(np.int32),
        neighbours=_list_neighbours(kinetics.grid_shape),
        input_kinds=padded_kinds,
        noise_shape=np.float64(model.noise.shape),
        likelihood_power=np.float64(power),
        protein_lag=np.float64(lag.time_constant),
        protein_delay=np.float64(lag.delay),
    )
    log_odds = layout.pad_targets(pad_axis(log_odds, 1, -np.inf), -np.inf)
    return Partitioned(layout.pad_targets(targets)._replace(link_log_odds=log_odds), design)


def _find_missing(trajectories: Trajectories, clock: Clock) -> NDArray[np.bool_]:
    """(point, target): what the kernel imputes.

    Where a target lacks a whole kind of point, one stays fixed: the flat intercept absorbs it.
    """
    is_missing = ~trajectories.observed | trajectories.knocked_out
    for is_own in clock.intercepts.T > 0:
        is_missing[is_own.argmax()] &= ~is_missing[is_own].all(0)
    return is_missing


def _build_features(
    model: Model,
    inputs: SamplerInputs,
    clock: Clock,
    proteins: Proteins,
    transform_functions: Transform | None,
) -> tuple[ColumnLayout, NDArray[np.float64], NDArray]:
    """The layout, the centred columns as (fold, rate, point, column), and the inputs' kinds."""
    assert isinstance(model.observation, Kinetics)
    trajectories, regulators = inputs.trajectories, inputs.candidates.regulators
    by_fold = proteins.evaluate_bases(regulators)
    by_fold = transform_functions(by_fold) if transform_functions else by_fold
    labels, input_values = build_kinetic_inputs(trajectories, regulators, clock, model)
    kinds = labels["kind"].to_numpy()
    candidate_count = round_up(len(regulators) + len(kinds), VECTOR_WIDTH)
    features = []
    for functions, rate in product(by_fold, model.observation.decay_rates):
        first, *further = apply_decay_filter(functions, clock, rate).swapaxes(0, 1)
        first = pad_axis(np.hstack([first, filter_inputs(kinds, input_values, clock, rate)]), 1)
        features.append(np.hstack([*further, first]))
    layout = ColumnLayout(functions.shape[1], len(regulators), candidate_count)
    centred = clock.centre(np.array(features))
    return layout, centred.reshape(len(by_fold), -1, *centred.shape[1:]), kinds


def _compute_duals(whitener: Whitener, whitened: NDArray) -> NDArray:
    return pad_axis(whitener.apply_transpose(whitened).mT, 2)


def _tabulate_responses(
    whitener: Whitener, responses: NDArray, incomplete: NDArray
) -> Iterator[tuple[str, NDArray]]:
    """One decay rate's part of each table, one table at a time, with the levels first."""
    whitened = whitener.whiten(responses)
    yield "response_duals", _compute_duals(whitener, whitened)
    yield "response_squares", (whitened**2).sum(1)
    if len(incomplete):
        unit_vectors = np.arange(len(responses))[:, None] == incomplete
        yield "point_duals", _compute_duals(whitener, whitener.whiten(1.0 * unit_vectors))


def _tabulate_features(
    whitener: Whitener,
    features: NDArray,
    layout: ColumnLayout,
    has_duals: bool,
    has_gram: bool,
    dtype: str,
) -> Iterator[tuple[str, NDArray]]:
    """Likewise, for one fold."""
    whitened = whitener.whiten(features)
    if has_duals:
        yield "feature_duals", _compute_duals(whitener, whitened)
    located = layout.locate(np.arange(layout.candidate_count))
    for row, (left, exists) in enumerate(located):
        for column, (right, _) in enumerate(located[: row + 1]):
            products = np.einsum("lpc,lpc->lc", whitened[..., left], whitened[..., right])
            yield f"block {row} {column}", products * exists
    if has_gram:
        whitened = whitened.astype(dtype, copy=False)
        yield "gram", whitened.mT @ whitened


def _list_neighbours(shape: tuple[int, ...]) -> NDArray[np.int32]:
    """The levels within one step along each axis. A step over an edge stays, so it is symmetric."""
    steps = np.array(list(product(*({1: [0], 2: [0, 1]}.get(size, [0, -1, 1]) for size in shape))))
    start = np.indices(shape).reshape(len(shape), -1, 1)
    end = start + steps[min(1, len(steps) - 1) :].T[:, None]
    sizes = np.array(shape)[:, None, None]
    end = np.where(sizes == 2, end % 2, end)
    end = np.where(((end >= 0) & (end < sizes)).all(0), end, start)
    return np.ravel_multi_index(tuple(end), shape).astype(np.int32)
