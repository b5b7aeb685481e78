"""Adding and deleting links with the coefficients of all of them integrated out.

Where the noise is low and the regulators are alike, no link can change unless the others adjust,
and moves of one group at a time stick. This move costs more, so it serves a short list: the
parents, filled up with random candidates. It works on the list's precision matrix with the
sweep operator, which leaves the swept block as minus its covariance. A GPU would need thousands
of launches for that, so it factorises the matrix anew for each proposal.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.linalg import solve_triangular
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from grn_jax.arrays import Array
from grn_jax.backend.control_flow import apply_if, fori_loop, is_vectorized, tree_index, tree_update
from grn_jax.backend.products import compute_gram, dot
from grn_jax.backend.variates import sample_uniform
from grn_jax.moves.group_link import count_link_uniforms, sample_prior_variance, take_normals
from grn_jax.moves.metropolis import is_accepted
from grn_jax.moves.slabs import SlabModel
from grn_jax.moves.slots import EMPTY, LinkOdds, Slots

LIST_LENGTH = 6
_FLIP_COUNT = 16


class Tableau(NamedTuple):
    """In coordinates where every coefficient's prior is N(0, 1)."""

    matrix: Float[Array, "column column"]
    """λ XᵀX + I, swept on the present groups."""
    score: Float[Array, " column"]
    """λ Xᵀy likewise, which makes it the posterior mean at a swept column."""
    present: Int[Array, " group"]
    cancellation: Float[Array, ""]

    @property
    def group_size(self) -> int:
        return len(self.score) // len(self.present)


class SweptSystem(NamedTuple):
    """A CPU's way to the posterior of the present groups."""

    diagonal: Float[Array, " column"]
    """Of the unswept matrix."""

    def start(self, unswept: Tableau, is_present: Bool[Array, " group"]) -> Tableau:
        def enter(group: Array, tableau: Tableau) -> Tableau:
            flip = partial(_flip, group=group, diagonal=self.diagonal)
            return apply_if(tree_index(is_present, group), flip, tableau)

        return fori_loop(len(is_present), enter, unswept)

    def propose(self, tableau: Tableau, group: Array) -> tuple[Array, Callable]:
        """The group's log Bayes factor, and the function that flips it."""
        flip = partial(_flip, group=group, diagonal=self.diagonal)
        return _compute_log_bayes_factor(tableau, group), flip

    def sample(self, tableau: Tableau, normals: Array) -> Float[Array, " column"]:
        return _sample_swept(tableau, normals)


class GroupSet(NamedTuple):
    present: Int[Array, " group"]
    log_evidence: Float[Array, ""]
    cancellation: Float[Array, ""]


class RefactorizedSystem(NamedTuple):
    """The same for a GPU, with its batched library."""

    unswept: Tableau

    def start(self, _unswept: Tableau, is_present: Bool[Array, " group"]) -> GroupSet:
        present = is_present.astype(jnp.int32)
        cholesky, whitened_score, mask = self._factorize(present)
        pivots = cholesky.diagonal() ** 2
        cancellation = (mask * self.unswept.matrix.diagonal() / pivots).max()
        return GroupSet(present, (whitened_score**2 - jnp.log(pivots)).sum() / 2, cancellation)

    def propose(self, groups: GroupSet, group: Array) -> tuple[Array, Callable]:
        present = tree_index(groups.present, group)
        flipped = self.start(self.unswept, tree_update(groups.present, group, 1 - present))
        log_factor = (1 - 2 * present) * (flipped.log_evidence - groups.log_evidence)
        cancellation = jnp.maximum(groups.cancellation, flipped.cancellation)
        return log_factor, lambda _: flipped._replace(cancellation=cancellation)

    def sample(self, groups: GroupSet, normals: Array) -> Float[Array, " column"]:
        cholesky, whitened_score, mask = self._factorize(groups.present)
        return mask * solve_triangular(cholesky, whitened_score + normals, trans="T", lower=True)

    def _factorize(self, present: Array) -> tuple[Array, Array, Array]:
        """L, L⁻¹ score, and the mask of the present columns. The others are the identity's."""
        matrix, score, *_ = self.unswept
        mask = jnp.repeat(present > 0, self.unswept.group_size)
        masked = jnp.where(mask[:, None] & mask, matrix, jnp.eye(len(mask), dtype=matrix.dtype))
        cholesky = lax.linalg.cholesky(masked, symmetrize_input=False)
        return cholesky, solve_triangular(cholesky, mask * score, lower=True), mask


class JointDraw(NamedTuple):
    """The list's links, after those of the fixed groups."""

    listed: Int[Array, " listed"]
    present: Int[Array, " group"]
    coefficients: Float[Array, "group function"]
    variances: Float[Array, " group"]
    cancellation: Float[Array, ""]


def update_jointly(
    key: PRNGKeyArray,
    slots: Slots,
    response: Float[Array, " transition"],
    slab: SlabModel,
    bases: Float[Array, "candidate function transition"],
    fixed: tuple[Float[Array, "fixed function transition"], Float[Array, " fixed"]],
    odds: LinkOdds,
) -> JointDraw:
    """For a target with at most ``LIST_LENGTH`` parents. ``fixed`` has bases and their variances.

    A set of k parents leads to this list with probability 1 / C(free - k, listed - k). Dividing
    the prior odds by ``(listed - k) / (free - k)`` makes up for that.
    """
    assert slots.variances is not None
    candidate_count, size, _ = bases.shape
    first, group_count = len(fixed[1]), len(fixed[1]) + LIST_LENGTH
    sizes = group_count * count_link_uniforms(size), 2 * _FLIP_COUNT, candidate_count
    uniforms = sample_uniform(key, (sum(sizes),), response.dtype)
    by_group, by_flip, by_candidate = lax.split(uniforms, sizes)
    by_group, by_flip = by_group.reshape(group_count, -1), by_flip.reshape(_FLIP_COUNT, 2)

    free_count = (odds.by_link > -jnp.inf).sum(dtype=jnp.int32)
    is_parent = (slots.parents[:, None] == jnp.arange(candidate_count, dtype=jnp.int32)).any(0)
    listed, log_odds = _make_list(by_candidate + is_parent, odds.by_link + odds.by_rate)
    in_slot = (slots.parents == listed[:, None]) & (listed[:, None] != EMPTY)
    drawn = jax.vmap(lambda own: sample_prior_variance(own, slab, size))(by_group[first:])
    kept = jnp.where(in_slot, slots.variances, 0).sum(1)
    variances = jnp.concatenate([fixed[1], jnp.where(in_slot.any(1), kept, drawn)])

    log_odds += slab.family.log_weight(variances[first:], slab.parameters)
    deviations, noise = slab.compute_deviations(variances, size), slab.noise_precision
    columns = jnp.concatenate([fixed[0], jnp.stack([tree_index(bases, link) for link in listed])])
    columns = (columns * deviations[..., None]).reshape(deviations.size, -1)
    diagonal = 1 + noise * (columns**2).sum(1)
    unswept = Tableau(
        noise * compute_gram(columns) + jnp.eye(len(columns), dtype=columns.dtype),
        noise * dot(columns, response),
        jnp.zeros(group_count, jnp.int32),
        jnp.zeros((), columns.dtype),
    )
    system: Any = RefactorizedSystem(unswept) if is_vectorized() else SweptSystem(diagonal)
    start = system.start(unswept, jnp.concatenate([jnp.ones(first, bool), in_slot.any(1)]))
    listed_count = jnp.minimum(free_count, LIST_LENGTH)

    def propose(state: Any, uniforms: Array) -> tuple[Any, None]:
        entry = (uniforms[0] * listed_count).astype(jnp.int32)
        present = tree_index(state.present, first + entry)
        other_count = state.present[first:].sum(dtype=jnp.int32) - present
        log_factor, flip = system.propose(state, first + entry)
        log_ratio = tree_index(log_odds, entry) + tree_index(odds.by_size, other_count)
        log_ratio += jnp.log((free_count - other_count) / (listed_count - other_count))
        log_ratio += log_factor
        accepted = is_accepted(uniforms[1], (1 - 2 * present) * log_ratio) & (listed_count > 0)
        return apply_if(accepted, flip, state), None

    state, _ = lax.scan(propose, start, by_flip)
    normals = jax.vmap(lambda own: take_normals(own, size))(by_group)
    coefficients = system.sample(state, normals.ravel()).reshape(deviations.shape) * deviations
    return JointDraw(listed, state.present, coefficients, variances, state.cancellation)


def _make_list(priority: Array, log_odds: Array) -> tuple[Array, Array]:
    """The free candidates of the highest priority, and their odds. ``EMPTY`` pads the list."""

    def pick(priority: Array, _: None) -> tuple[Array, Array]:
        best = lax.argmax(priority, 0, jnp.int32)
        picked = jnp.where(tree_index(priority, best) >= 0, best, EMPTY)
        return tree_update(priority, best, -jnp.ones((), priority.dtype)), picked

    _, listed = lax.scan(pick, jnp.where(log_odds > -jnp.inf, priority, -1), length=LIST_LENGTH)
    return listed, log_odds[listed]


def _eliminate(matrix: Array, score: Array, row: Array, pivot: Array, value: Array) -> tuple:
    """The rank-one update of one pivot, which all three uses of the tableau share."""
    return matrix - jnp.outer(row, row / pivot), score - row * (value / pivot)


def _compute_log_bayes_factor(tableau: Tableau, group: Array) -> Float[Array, ""]:
    """Given the other groups: ½ (rᵀD⁻¹r - log|D|), or ½ (bᵀH⁻¹b + log|H|) if swept."""
    size, sign = tableau.group_size, 1 - 2 * tree_index(tableau.present, group)

    def add_pivot(index: Array, carry: tuple) -> tuple:
        block, score, total = carry
        row, value = tree_index((block, score), index)
        pivot = tree_index(row, index)
        total += (value**2 / pivot - sign * jnp.log(pivot)) / 2
        return *_eliminate(block, score, row, pivot, value), total

    block = sign * lax.dynamic_slice(tableau.matrix, (group * size,) * 2, (size, size))
    score = lax.dynamic_slice_in_dim(tableau.score, group * size, size)
    return fori_loop(size, add_pivot, (block, score, jnp.zeros((), score.dtype)))[2]


def _flip(tableau: Tableau, group: Array, diagonal: Float[Array, " column"]) -> Tableau:
    """Sweep the group's columns in, or back out."""
    size, present = tableau.group_size, tree_index(tableau.present, group)

    def sweep_column(index: Array, carry: tuple) -> tuple:
        matrix, score, cancellation, row = carry
        column = group * size + index
        value, unswept = tree_index((score, diagonal), column)
        pivot = tree_index(row, column)
        is_pivot = jnp.arange(len(row), dtype=jnp.int32) == column
        matrix, score = _eliminate(
            jnp.where(is_pivot[:, None] | is_pivot, 0, matrix),
            jnp.where(is_pivot, 0, score),
            jnp.where(is_pivot, 2 * present - 1, row),
            pivot,
            value,
        )
        cancellation = jnp.maximum(cancellation, jnp.where(present, 0, unswept / jnp.abs(pivot)))
        return matrix, score, cancellation, tree_index(matrix, column + 1)

    # Carrying the next row lets the matrix be updated in place.
    start = *tableau[:2], tableau.cancellation, tree_index(tableau.matrix, group * size)
    matrix, score, cancellation, _ = fori_loop(size, sweep_column, start)
    return Tableau(matrix, score, tree_update(tableau.present, group, 1 - present), cancellation)


def _sample_swept(tableau: Tableau, normals: Float[Array, " column"]) -> Float[Array, " column"]:
    """Draw the present columns' coefficients in turn, each given those before it."""
    size = tableau.group_size

    def sample_group(group: Array, carry: tuple) -> tuple:
        def sample_column(index: Array, carry: tuple) -> tuple:
            matrix, score, row = carry
            column = group * size + index
            pivot = tree_index(row, column)
            # A variance that rounding has removed leaves its coefficient at the mean.
            value = -jnp.sqrt(jnp.maximum(-pivot, 0)) * tree_index(normals, column)
            matrix, score = _eliminate(
                matrix, score, row, jnp.where(pivot < 0, pivot, -jnp.inf), value
            )
            return matrix, score, tree_index(matrix, column + 1)

        count = size * tree_index(tableau.present, group)
        start = *carry, tree_index(carry[0], group * size)
        return fori_loop(count, sample_column, start, size)[:2]

    _, score = fori_loop(len(tableau.present), sample_group, (tableau.matrix, tableau.score))
    return jnp.where(jnp.repeat(tableau.present > 0, size), score, 0)
