"""The loop of a sweep over the blocks of targets."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from grn_jax.arrays import Array
from grn_jax.backend.collectives import fold_in_device_index
from grn_jax.backend.control_flow import fori_loop, lookup, tree_index, tree_update, vectorize
from grn_jax.backend.layout import SCHEDULED_VISIT_COUNT
from grn_jax.backend.routines import create_zeros, nest_routine

SHARED_STREAM = 2**31 - 1
"""The index of the random stream for the rest of a sweep, beyond all devices' and visits'."""


class TargetInfo(NamedTuple):
    statistics: dict[str, Array]
    """``probability`` is each link's, given the rest of the state. ``effect`` is that times the
    mean slope of the response, given the link."""
    overflowed: Bool[Array, ""]
    cancellation: Float[Array, ""]
    """By how much the arithmetic magnified its rounding error."""


type BlockKernel[State] = Callable[[PRNGKeyArray, State, Any, Array], tuple[State, TargetInfo]]
"""``(keys, states, data, visit_index) -> states, infos``, with the targets along a first axis."""


@jax.named_scope("links")
def visit_blocks[State](
    kernel: BlockKernel[State],
    key: PRNGKeyArray,
    step_index: Int[Array, ""],
    states: State,
    data: Any,
    block_size: int,
    visit_counts: Int[Array, " target"] | None = None,
) -> tuple[State, TargetInfo]:
    """Visit each block once, or each target as often as ``visit_counts`` says.

    Return each target's mean statistics over its visits, and the worst flags of all.
    """
    key, target_count = fold_in_device_index(key), len(jax.tree.leaves(states)[0])
    block_size = min(block_size, target_count)
    # Tracing takes seconds, and the kernel is needed twice: for its shapes, and in the loop.
    kernel = jax.jit(kernel, inline=True)

    def visit(first: Array, states: State, data: Any, index: Array) -> tuple[State, TargetInfo]:
        streams = first + jnp.arange(block_size, dtype=jnp.int32)
        keys = vectorize(partial(jax.random.fold_in, key))(streams)
        states, info = kernel(keys, states, data, index)
        return states, TargetInfo(info.statistics, info.overflowed.any(), info.cancellation.max())

    if block_size == target_count and visit_counts is None:
        return visit(0, states, data, step_index)
    if block_size > 1 and visit_counts is not None:
        schedule = _schedule_visits(visit_counts, block_size)
        return _visit_rounds(partial(visit, index=step_index), states, data, schedule, visit_counts)

    states, data = jax.tree.map(
        lambda leaf: leaf.reshape(target_count // block_size, block_size, *leaf.shape[1:]),
        (states, data),
    )
    shapes = jax.eval_shape(lambda: visit(0, *tree_index((states, data), 0), step_index)[1])
    zeros = jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), shapes)

    def visit_block(block: Array, carry: tuple) -> tuple:
        states, info = carry
        block_data = tree_index(data, block)
        count = 1 if visit_counts is None else tree_index(visit_counts, block * block_size)

        def revisit(turn: Array, carry: tuple[State, TargetInfo]) -> tuple[State, TargetInfo]:
            states, total = carry
            first = turn * target_count + block * block_size
            states, info = visit(first, states, block_data, step_index * count + turn)
            return states, _accumulate_info(total, info, lambda old, new: old + new / count)

        start = tree_index(states, block), info._replace(statistics=zeros.statistics)
        new_states, total = nest_routine(lambda start: fori_loop(count, revisit, start))(start)
        statistics = tree_update(info.statistics, block, total.statistics)
        return tree_update(states, block, new_states), total._replace(statistics=statistics)

    block_count = target_count // block_size
    buffers = jax.tree.map(
        lambda leaf: create_zeros((block_count, *leaf.shape), leaf.dtype), shapes.statistics
    )
    states, info = fori_loop(block_count, visit_block, (states, zeros._replace(statistics=buffers)))
    states, statistics = jax.tree.map(
        lambda leaf: leaf.reshape(target_count, *leaf.shape[2:]), (states, info.statistics)
    )
    return states, info._replace(statistics=statistics)


def _accumulate_info(total: TargetInfo, info: TargetInfo, add: Callable) -> TargetInfo:
    return TargetInfo(
        jax.tree.map(add, total.statistics, info.statistics),
        total.overflowed | info.overflowed,
        jnp.maximum(total.cancellation, info.cancellation),
    )


def _schedule_visits(counts: Int[Array, " target"], block_size: int) -> Int[Array, "round block"]:
    """Each round's targets, padded with indices past the end.

    A target's visits lie in neighbouring rounds, so it must not have more than there are rounds.
    """
    size, targets = SCHEDULED_VISIT_COUNT * len(counts), jnp.arange(len(counts), dtype=jnp.int32)
    entries = jnp.repeat(targets, counts, total_repeat_length=size)
    entries = jnp.where(jnp.arange(size) < counts.sum(), entries, len(counts))
    return entries.reshape(block_size, -1).T


def _visit_rounds[State](
    visit: Callable[[Array, State, Any], tuple[State, TargetInfo]],
    states: State,
    data: Any,
    schedule: Int[Array, "round block"],
    counts: Int[Array, " target"],
) -> tuple[State, TargetInfo]:
    def gather(tree: Any, targets: Array) -> Any:
        return jax.tree.map(lambda leaf: lookup(leaf, targets), tree)

    def visit_round(index: Array, carry: tuple[State, TargetInfo]) -> tuple[State, TargetInfo]:
        (states, total), targets = carry, schedule[index]
        visited, info = visit(index * len(targets), *gather((states, data), targets))

        def add(total: Array, new: Array) -> Array:
            return total.at[targets].add((new.T / gather(counts, targets)).T, mode="drop")

        states = jax.tree.map(
            lambda old, new: old.at[targets].set(new, mode="drop"), states, visited
        )
        return states, _accumulate_info(total, info, add)

    shapes = jax.eval_shape(lambda: visit(0, *gather((states, data), schedule[0]))[1])
    # The flags are scalars, and the statistics have the targets first.
    zeros = jax.tree.map(
        lambda leaf: jnp.zeros((len(counts), *leaf.shape[1:])[: leaf.ndim], leaf.dtype), shapes
    )
    return fori_loop(len(schedule), visit_round, (states, zeros))
