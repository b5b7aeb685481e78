"""P(j regulates i | no other member of j's cluster does), counted from the draws.

The condition holds in the draws where no member is on, and in those where j alone is:

    conditional = alone[j] / (alone[j] + draws - draws with any member on).

One pass over a target's draws gives both counts for every cluster of the tree at once.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Bool, Float, Int

from grn_jax.arrays import Array
from grn_jax.backend.control_flow import vectorize
from grn_jax.backend.hardware import find_devices
from grn_jax.backend.padding import round_up

FEWEST_CONDITIONING_DRAWS = 100
NO_DRAW = -2
"""Fills the draws that only pad an array."""
_BATCHES = 32
_ACCELERATOR_BLOCK_SIZE, _PAIR_BLOCK_SIZE = 64, 16
_Z_90 = 1.6448536


class Tree(NamedTuple):
    """The arrays of ``Merges`` that the counts need."""

    ancestors: Int[Array, "regulator depth"]
    meeting_depth: Int[Array, "regulator regulator"]


class TargetDraws(NamedTuple):
    parents: Int[Array, "draw slot"]
    """Chain after chain, with -1 in an empty slot."""
    free: Bool[Array, " regulator"]
    """False for the target itself and for forced links, which no condition includes."""
    marginal: Float[Array, " regulator"]


class Conditionals(NamedTuple):
    """The probability and its 90% interval are NaN where there is no valid conditional."""

    probability: Float[Array, " regulator"]
    low: Float[Array, " regulator"]
    high: Float[Array, " regulator"]
    draws: Int[Array, " regulator"]


def choose_block_size() -> int:
    """The targets that are counted together. A GPU would wait for each one's launches."""
    return 1 if find_devices(None)[0].platform == "cpu" else _ACCELERATOR_BLOCK_SIZE


@partial(jax.jit, static_argnames="block_size")
def count_beta_links(
    targets: TargetDraws, tree: Tree, thresholds: Float[Array, " threshold"], block_size: int
) -> Int[Array, "cluster threshold"]:
    """The β-links that each cluster would have, over all targets."""

    def find_beta_links(target: TargetDraws) -> Bool[Array, "regulator depth threshold"]:
        alone, given = (count[0] for count in _count(target, tree, batches=1))
        conditional = _share(alone, given)[..., None]
        return (conditional >= thresholds) & (target.marginal[:, None, None] < thresholds)

    def add_block(total: Array, indices: Array) -> tuple[Array, None]:
        block = jax.tree.map(lambda leaf: leaf[indices], targets)
        block = block._replace(free=block.free & (indices < target_count)[:, None])
        return total + vectorize(find_beta_links)(block).sum(0, jnp.int32), None

    target_count = len(targets.free)
    indices = jnp.arange(round_up(target_count, block_size)).reshape(-1, block_size)
    zeros = jnp.zeros((*tree.ancestors.shape, len(thresholds)), jnp.int32)
    return _sum_by_cluster(lax.scan(add_block, zeros, indices)[0], tree)


@partial(jax.jit, static_argnames="block_size")
def conditionals_at(
    targets: TargetDraws, tree: Tree, depth: Int[Array, " regulator"], block_size: int
) -> Conditionals:
    """Each link's conditional in its regulator's cluster at ``depth``, for all targets."""
    regulator = jnp.arange(len(depth))
    level = Tree(
        ancestors=jnp.where(depth >= 0, tree.ancestors[regulator, depth], len(depth))[:, None],
        meeting_depth=(tree.meeting_depth > depth[:, None]).astype(jnp.int8),
    )

    def for_target(target: TargetDraws) -> Conditionals:
        alone, given = (count[..., 0] for count in _count(target, level, _BATCHES))
        alone, given = alone * (depth >= 0), given * (depth >= 0)
        share = _share(alone.sum(0), given.sum(0))
        size = _effective_size(alone, given, _is_drawn(target.parents).sum())
        return Conditionals(share, *_wilson_interval(share, size), given.sum(0))

    return lax.map(for_target, targets, batch_size=block_size if block_size > 1 else None)


@jax.jit
def pair_conditionals(
    parents: Int[Array, "target draw slot"], pairs: Int[Array, "pair 3"]
) -> Float[Array, "pair 2"]:
    """For each (target, j, k), the probability of j given that k is off, and the reverse."""

    def for_pair(pair: Array) -> Array:
        on = (parents[pair[0]] == pair[1:, None, None]).any(2)
        other_off = ~on[::-1] & _is_drawn(parents[pair[0]])
        return _share((on & other_off).sum(1), other_off.sum(1))

    return lax.map(for_pair, pairs, batch_size=_PAIR_BLOCK_SIZE)


def _count(
    target: TargetDraws, tree: Tree, batches: int
) -> tuple[Int[Array, "batch regulator depth"], Int[Array, "batch regulator depth"]]:
    """By batch: the draws with j alone in its cluster, and those that meet j's condition."""
    draws, slots = target.parents.shape
    regulators, depths = tree.ancestors.shape
    parents = target.parents.astype(jnp.int32)
    present = (parents >= 0) & target.free[parents]
    drawn = _is_drawn(parents)
    batch = jnp.where(drawn, jnp.arange(draws) // -(-drawn.sum() // batches), batches)

    def meet(other: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        with_any, with_earlier = carry
        meeting = tree.meeting_depth[parents, parents[:, other, None]].astype(jnp.int32)
        meeting = jnp.where(present[:, other, None], meeting, depths)
        earlier = jnp.where(other < jnp.arange(slots), meeting, depths)
        return jnp.minimum(with_any, meeting), jnp.minimum(with_earlier, earlier)

    def draws_before(meeting: Array) -> Array:
        counts = jnp.zeros((batches, regulators, depths + 1), jnp.int32)
        counts = counts.at[batch[:, None], parents, meeting].add(present.astype(jnp.int32))
        return lax.cumsum(counts, axis=2, reverse=True)[..., 1:]

    never = jnp.full(parents.shape, depths, jnp.int32)
    used = jnp.where(present.any(0), jnp.arange(slots) + 1, 0).max()
    alone, first = map(draws_before, lax.fori_loop(0, used, meet, (never, never)))
    # A draw with any member on has exactly one member in the earliest slot.
    occupied = jax.vmap(partial(_sum_by_cluster, tree=tree))(first)[:, tree.ancestors]
    given = jnp.bincount(batch, length=batches)[:, None, None] - occupied + alone
    free = jnp.broadcast_to(target.free[:, None], tree.ancestors.shape)
    defined = free & (_sum_by_cluster(free.astype(jnp.int32), tree)[tree.ancestors] > 1)
    return alone * defined, given * defined


def _is_drawn(parents: Int[Array, "draw slot"]) -> Bool[Array, " draw"]:
    return parents[:, 0] != NO_DRAW


def _sum_by_cluster(values: Int[Array, "regulator depth *rest"], tree: Tree) -> Array:
    zeros = jnp.zeros((len(tree.ancestors) + 1, *values.shape[2:]), values.dtype)
    return zeros.at[tree.ancestors].add(values)


def _share(successes: Array, draws: Array) -> Array:
    return jnp.where(draws >= FEWEST_CONDITIONING_DRAWS, successes / draws, jnp.nan)


def _effective_size(
    alone: Int[Array, "batch regulator"], given: Int[Array, "batch regulator"], draws: Array
) -> Float[Array, " regulator"]:
    """The independent draws that the conditioning draws are worth, by batch means.

    A share of 0 or 1 has no spread, and borrows the autocorrelation of the condition itself.
    """
    total = given.sum(0)
    share, rate = alone.sum(0) / total, total / draws
    mixed = (share > 0) & (share < 1)
    independent = total * jnp.where(mixed, share * (1 - share), 1 - rate)
    spread = jnp.where(mixed, alone - share * given, given - given.mean(0))
    observed = (spread**2).sum(0) * len(given) / (len(given) - 1)
    return total * jnp.where((observed > independent) & (rate < 1), independent / observed, 1)


def _wilson_interval(share: Array, size: Array) -> tuple[Array, Array]:
    prior = _Z_90**2 / size
    half_width = jnp.sqrt(prior * (share * (1 - share) + prior / 4))
    low, high = ((share + prior / 2 + sign * half_width) / (1 + prior) for sign in (-1, 1))
    return jnp.clip(low, 0, share), jnp.clip(high, share, 1)
