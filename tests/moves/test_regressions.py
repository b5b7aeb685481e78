"""The grouped and the collapsed regression against the Gaussian evidence in SciPy."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from grn_jax.backend.candidates import CandidateRange
from grn_jax.backend.control_flow import vectorize
from grn_jax.backend.products import dot_indexed, group_by_matrix
from grn_jax.features.columns import ColumnLayout
from grn_jax.moves import collapsed_visit, slots
from grn_jax.moves.cholesky import build_triangle
from grn_jax.moves.collapsed import CollapsedRegression, FixedColumns
from grn_jax.moves.group_regression import (
    GroupGram,
    GroupVector,
    condition_group,
    create_slab,
    factorize_group,
)
from grn_jax.moves.refactorized import RefactorizedLikelihood

pytestmark = pytest.mark.device
POINT_COUNT, REGULATOR_COUNT, CANDIDATE_COUNT, WEIGHT = 25, 9, 16, 0.6 * 7


def compute_log_evidence(response, columns, precision, mean):
    covariance = columns.T @ (columns / precision[:, None]) + np.eye(len(response)) / WEIGHT
    return stats.multivariate_normal(mean @ columns, covariance).logpdf(response)


@pytest.mark.parametrize(("dense_count", "diagonal_count"), [(3, 0), (0, 4), (1, 4), (2, 3)])
def test_a_group_with_a_slab_mean_and_a_likelihood_power(dense_count, diagonal_count):
    rng, size = np.random.default_rng(0), dense_count + diagonal_count
    columns, response = rng.normal(size=(size, POINT_COUNT)), rng.normal(size=POINT_COUNT)
    columns[dense_count:] = np.linalg.qr(columns[dense_count:].T)[0].T * 3
    precision, mean = rng.uniform(0.5, 4, size), 0.3 * np.eye(size)[0] * (dense_count > 0)
    gram, rest = columns @ columns.T, slice(dense_count, None)
    blocks = GroupGram(build_triangle(dense_count, lambda row, column: gram[row, column]))
    if diagonal_count:
        blocks = GroupGram(blocks.dense, gram.diagonal()[rest], tuple(gram[:dense_count, rest]))
    slab = create_slab(GroupVector.split(precision, dense_count), mean[0] if dense_count else None)
    products = GroupVector.split(columns @ response, dense_count)
    posterior = condition_group(factorize_group(blocks, slab, WEIGHT), slab, products, WEIGHT)

    null = compute_log_evidence(response, columns[:0], precision[:0], mean[:0])
    scale, exponent = posterior.bayes_factors
    expected = compute_log_evidence(response, columns, precision, mean) - null
    np.testing.assert_allclose(np.log(scale) + exponent, expected, atol=1e-3)
    covariance = np.linalg.inv(WEIGHT * gram + np.diag(precision))
    centre = posterior.compute_coefficients().join()
    np.testing.assert_allclose(
        centre, covariance @ (WEIGHT * columns @ response + precision * mean), atol=1e-4
    )
    root = np.array([posterior.compute_coefficients(unit).join() - centre for unit in np.eye(size)])
    np.testing.assert_allclose(root.T @ root, covariance, atol=1e-5)


class Statistics(NamedTuple):
    gram: jax.Array
    blocks: list
    cross: jax.Array
    fixed: FixedColumns
    features: jax.Array
    response_dual: jax.Array

    def read_feature(self, column):
        return self.features[column]

    read_feature_dual = read_feature

    def group_features(self):
        return group_by_matrix(self.features.T[None], jnp.int32(0))

    def read_cross(self, column):
        return self.cross[column]

    def read_gram_entries(self, rows, column):
        return self.gram[rows, column]

    def read_gram_row(self, column, columns):
        return columns.read(self.gram, column)

    def read_gram_blocks(self, candidates):
        return jax.tree.map(candidates.read, self.blocks)


def make_regression(function_count):
    """A regression with one fixed column, and the exact log evidence of a set of parents."""
    rng = np.random.default_rng(1)
    basis = rng.normal(size=(function_count, CANDIDATE_COUNT, POINT_COUNT)) + rng.normal(
        size=POINT_COUNT
    )
    basis[1:, REGULATOR_COUNT:] = 0
    fixed, response = (
        np.ones((1, POINT_COUNT)),
        0.4 * basis[0, 1] + 0.4 * rng.normal(size=POINT_COUNT),
    )
    columns = np.concatenate([*basis[1:, :REGULATOR_COUNT], basis[0]])
    statistics = Statistics(
        columns @ columns.T,
        build_triangle(function_count, lambda row, column: (basis[row] * basis[column]).sum(1)),
        columns @ response,
        FixedColumns((fixed**2).sum(1), fixed @ response, fixed @ columns.T),
        columns,
        response,
    )
    precision, mean = np.array([4.0, 20, 50])[:function_count], 0.3 * np.eye(function_count)[0]
    is_regulator = jnp.arange(CANDIDATE_COUNT) < REGULATOR_COUNT
    precisions = [
        jnp.asarray(precision[0]),
        *(jnp.where(is_regulator, p, 1) for p in precision[1:]),
    ]
    slab = create_slab(GroupVector(precisions), jnp.asarray(0.3))
    layout = ColumnLayout(function_count, REGULATOR_COUNT, CANDIDATE_COUNT)

    def compute_exact(parents):
        chosen = np.concatenate([fixed, *basis[:, parents].swapaxes(0, 1)])
        priors = (
            np.append(first, np.tile(x, len(parents))) for first, x in ((1, precision), (0, mean))
        )
        return compute_log_evidence(response, chosen, *priors)

    return CollapsedRegression(
        jax.device_put(statistics), layout, jnp.asarray(WEIGHT), slab
    ), compute_exact


def call_in_layout(function, vectorized):
    if not vectorized:
        return jax.jit(function)()
    return jax.tree.map(
        lambda leaf: leaf[0], jax.jit(vectorize(lambda _: function()))(jnp.zeros(2))
    )


def choose(parents, slot):
    return slots.SlotChoice(
        slot, jnp.int32(slot), jnp.array(True), jnp.int32(parents[slot]), jnp.array(parents)
    )


@pytest.mark.parametrize(("function_count", "vectorized"), [(1, False), (3, False), (3, True)])
def test_rank_one_updates_give_the_gaussian_evidence(function_count, vectorized):
    regression, compute_exact = make_regression(function_count)

    def evaluate():
        state = regression.create_state(4, cached=True)
        for slot, parent in (0, 5), (3, 0), (1, 12):
            state = regression.fill_slot(state, jnp.int32(slot), jnp.int32(parent))
        state = regression.vacate(state, choose([5, 12, -1, 0], 0))
        state = regression.fill_slot(state, jnp.int32(0), jnp.int32(1))
        return regression.evaluate(state, choose([1, 12, -1, 0], 3)).compute(CandidateRange(16))

    scale, exponent = call_in_layout(evaluate, vectorized)
    candidates = np.array([0, 3, 5, 14])
    expected = [compute_exact([1, 12, j]) - compute_exact([1, 12]) for j in candidates]
    np.testing.assert_allclose((np.log(scale) + exponent)[candidates], expected, atol=2e-3)


def test_refactorizing_gives_the_gaussian_evidence():
    regression, compute_exact = make_regression(1)
    likelihood = RefactorizedLikelihood(regression)
    evidence = likelihood.evaluate(None, choose([1, 12, -1, 0], 3))
    (scale, exponent), current = evidence.compute(CandidateRange(4, jnp.int32(2))), evidence.current
    expected = [compute_exact([1, 12, j]) - compute_exact([1, 12]) for j in (2, 3, 4, 5, 0)]
    found = np.append(np.log(scale) + exponent, np.log(current.scale) + current.exponent)
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_each_links_conditional_leaves_that_link_out():
    regression, compute_exact = make_regression(3)
    parents, odds = [7, 1, 12], slots.LinkOdds(jnp.zeros(16), jnp.asarray(2.0), jnp.zeros(1))

    def compute():
        visited = collapsed_visit.update_parents(
            jnp.zeros((0, 5)), jnp.array([*parents, -1]), regression, odds
        )
        return collapsed_visit.compute_link_conditionals(regression, *visited, odds).probability

    others = [[parent for parent in parents if parent != j] for j in range(16)]
    log_odds = [
        compute_exact([*rest, j]) - compute_exact(rest) + 2 for j, rest in enumerate(others)
    ]
    np.testing.assert_allclose(
        call_in_layout(compute, False), stats.logistic.cdf(log_odds), atol=2e-3
    )


def test_low_rank_updates_make_the_same_moves_as_rank_one_updates():
    regression, _ = make_regression(3)
    no_columns = jax.tree.map(lambda leaf: leaf[:0], regression.statistics.fixed)
    regression = regression._replace(statistics=regression.statistics._replace(fixed=no_columns))
    odds = slots.LinkOdds(jnp.zeros(16), jnp.asarray(1.0), jnp.zeros(1))
    uniforms = jax.random.uniform(jax.random.key(0), (40, 12, slots.UNIFORMS_PER_MOVE))
    # With 16 candidates, one layout picks by the fourth number, and the other by the fifth.
    uniforms = uniforms.at[..., 4].set(uniforms[..., 3])
    start = jnp.array([7, 1, 12, *[slots.EMPTY] * 5])

    def visit(regression, uniforms):
        links, state = collapsed_visit.update_parents(uniforms, start, regression, odds)
        conditionals = collapsed_visit.compute_link_conditionals(regression, links, state, odds)
        return links.overflowed, links.parents, conditionals

    overflowed, parents, conditionals = jax.jit(
        vectorize(partial(visit, regression._replace(factors=regression.statistics)))
    )(uniforms)
    expected = jax.jit(lambda: jax.lax.map(partial(visit, regression), uniforms))()
    # The buffer has 8 slots and 16 columns.
    column_counts = np.where(expected[1] < REGULATOR_COUNT, 3 * (expected[1] >= 0), 1).sum(1)
    assert overflowed[column_counts > 16].all() and 0 < overflowed.sum() < 20
    assert len(np.unique(parents[~overflowed], axis=0)) > 15
    np.testing.assert_array_equal(parents[~overflowed], expected[1][~overflowed])
    for found, exact in zip(conditionals, expected[2], strict=True):
        np.testing.assert_allclose(found[~overflowed], exact[~overflowed], atol=1e-3)


def test_a_nested_batch_multiplies_each_vector_by_its_own_matrix():
    rng = np.random.default_rng(0)
    matrices, vectors = rng.normal(size=(4, 16, 5)), rng.normal(size=(3, 50, 16))
    indices = rng.choice(4, (3, 50), p=[0.7, 0, 0.28, 0.02])
    multiply = vectorize(vectorize(lambda x, index: dot_indexed(x, jnp.array(matrices), index)))
    expected = np.einsum("ctp,ctpk->ctk", vectors, matrices[indices])
    np.testing.assert_allclose(jax.jit(multiply)(vectors, indices), expected, atol=1e-5)


def test_early_rejection_changes_no_draw():
    regression, _ = make_regression(1)
    odds = slots.LinkOdds(jnp.zeros(16), jnp.asarray(-2.0), jnp.zeros(1))
    uniforms = jax.random.uniform(jax.random.key(0), (400, slots.UNIFORMS_PER_MOVE))

    def walk(update):
        def step(carry, uniforms):
            carry = update(uniforms, *carry, odds, regression)
            return carry, carry[0].parents

        start = (
            slots.create_parent_set(jnp.full(6, slots.EMPTY), odds),
            regression.create_state(6, True),
        )
        return np.asarray(jax.lax.scan(step, start, uniforms)[1])

    parents = walk(slots.update_slot)
    assert 20 < (np.diff(parents, axis=0) != 0).any(1).sum() < 300
    np.testing.assert_array_equal(walk(slots.update_slot_with_early_rejection), parents)
