"""Control flow that lets one kernel run sequentially on a CPU and vectorised on a GPU.

Most Gibbs steps change nothing and most slots are empty. For one target at a time, ``apply_if``
and ``fori_loop`` skip that work. Under ``vectorize`` they become selects and loops of known length.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Bool, Float, Int

from grn_jax.arrays import Array
from grn_jax.backend.routines import (
    are_routines_enabled,
    call_without_inlining,
    compile_as_cpu_call,
)

# Up to these sizes, selects are cheaper than a scatter or a gather, since they fuse.
_MAX_SELECT_SIZE, _MAX_SELECT_LENGTH = 2048, 15
_MAX_UNROLLED_ITERATIONS = 80
_batch_axes = jax.make_user_context(())


def is_vectorized() -> bool:
    """Whether the caller is traced under ``vectorize``, for a batch of several."""
    return bool(_batch_axes.value)


def gather_batch(array: Float[Array, "*shape"]) -> Float[Array, "member *shape"]:
    """Under ``vectorize``, the arrays of all members of the batch. The result is not batched."""
    gathered = reduce(lax.all_gather, reversed(_batch_axes.value), array)
    return gathered.reshape(-1, *array.shape)


def get_batch_index() -> Int[Array, ""]:
    """The caller's index in the result of ``gather_batch``."""
    return lax.axis_index(_batch_axes.value)


def vectorize[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """``jax.vmap`` over the first axis, except that a batch of one keeps its real branches."""

    def batched(*arguments: Any) -> Result:
        if len(jax.tree.leaves(arguments)[0]) > 1:
            axis_name = f"batch {len(_batch_axes.value)}"
            with _batch_axes((*_batch_axes.value, axis_name)):
                return jax.vmap(function, axis_name=axis_name)(*arguments)
        result = function(*jax.tree.map(lambda leaf: leaf[0], arguments))
        return jax.tree.map(lambda leaf: leaf[None], result)

    return batched


def map_targets[Result](function: Callable[..., Result], shared: Any, *per_target: Any) -> Result:
    """``function(shared, *one target's part)`` for all targets: vmapped, or in a routine's loop."""
    target_count = len(jax.tree.leaves(per_target)[0])

    def loop(shared: Any, per_target: tuple) -> Result:
        indices = jnp.arange(target_count, dtype=jnp.int32)
        return lax.map(lambda index: function(shared, *tree_index(per_target, index)), indices)

    if are_routines_enabled() and target_count > 1:
        return compile_as_cpu_call(loop)(shared, per_target)
    return vectorize(partial(function, shared))(*per_target)


def tree_index[Tree](tree: Tree, index: Int[Array, ""], axis: int = 0) -> Tree:
    """``leaf[index]`` for every leaf. An index past the end reads the last entry."""

    def read(leaf: Array, index: Array) -> Array:
        if not is_vectorized() or axis:
            return lax.dynamic_index_in_dim(leaf, index, axis, False, allow_negative_indices=False)
        if leaf.ndim > 1 or len(leaf) > _MAX_SELECT_LENGTH:
            return jnp.asarray(leaf).at[index].get(mode="clip", wrap_negative_indices=False)
        value = leaf[0]
        for position in range(1, len(leaf)):
            value = jnp.where(index >= position, leaf[position], value)
        return value

    return jax.tree.map(lambda leaf: call_without_inlining(read, leaf, index), tree)


def lookup(array: Array, *indices: Int[Array, "*shape"]) -> Array:
    """``array[*indices]`` in one read, so that no larger part of a table is copied first."""

    def read(array: Array, *indices: Array) -> Array:
        if is_vectorized() or any(jnp.ndim(index) for index in indices):
            return jnp.asarray(array).at[indices].get(mode="clip", wrap_negative_indices=False)
        rest = array.shape[len(indices) :]
        starts, sizes = [*indices, *[jnp.int32(0)] * len(rest)], [1] * len(indices) + [*rest]
        return lax.dynamic_slice(array, starts, sizes, allow_negative_indices=False).reshape(rest)

    return call_without_inlining(read, array, *map(jnp.int32, indices))


def tree_update[Tree](tree: Tree, index: Int[Array, ""], values: Any) -> Tree:
    """``leaf.at[index].set(value)`` for every leaf. An index past the end writes the last entry."""

    def update(leaf: Array, value: Array) -> Array:
        if is_vectorized() and (leaf.ndim == 1 or leaf.size <= _MAX_SELECT_SIZE):
            rows = lax.broadcasted_iota(jnp.int32, leaf.shape, 0)
            return jnp.where(rows == jnp.minimum(index, len(leaf) - 1), value, leaf)
        write = partial(lax.dynamic_update_index_in_dim, axis=0, allow_negative_indices=False)
        return call_without_inlining(write, leaf, value, index)

    return jax.tree.map(update, tree, values)


def apply_if[Tree](condition: Bool[Array, ""], update: Callable[[Tree], Tree], state: Tree) -> Tree:
    """``update(state)`` if the condition holds, and ``state`` otherwise."""
    if not is_vectorized():
        return lax.cond(condition, update, lambda unchanged: unchanged, state)
    # A vmapped cond would broadcast every array that the branch reads, shared data included.
    return jax.tree.map(
        lambda new, old: old if new is old else jnp.where(condition, new, old), update(state), state
    )


def fori_loop[Tree](
    count: Int[Array, ""] | int,
    update: Callable[[Int[Array, ""], Tree], Tree],
    state: Tree,
    max_count: int | None = None,
) -> Tree:
    """Apply ``update(index, state)`` for each index below ``count``, which may be traced.

    Vectorised, the loop has the known length ``max_count``, so a GPU need not wait for the host.
    """
    if max_count is None or not is_vectorized():
        return lax.fori_loop(jnp.int32(0), jnp.int32(count), update, state)
    return fori_loop(
        max_count,
        lambda index, state: apply_if(index < count, partial(update, index), state),
        state,
    )


def add_terms(
    count: Int[Array, ""], compute_term: Callable[[Array], Array], total: Array, max_count: int
) -> Array:
    """``total + Σ compute_term(index)`` for the indices below ``count``. A GPU needs no loop."""
    if not is_vectorized():
        return fori_loop(count, lambda index, total: total + compute_term(index), total)
    indices = jnp.arange(max_count, dtype=jnp.int32)
    terms = jax.vmap(lambda index: jnp.where(index < count, compute_term(index), 0))(indices)
    return total + terms.sum(0)


def unroll_loop[Tree](
    count: Int[Array, ""], update: Callable[[Any, Tree], Tree], state: Tree, max_count: int
) -> Tree:
    """As ``fori_loop``, but unrolled when vectorised, so that XLA can fuse the iterations."""
    if max_count > _MAX_UNROLLED_ITERATIONS or (max_count and not is_vectorized()):
        return fori_loop(count, update, state, max_count)
    for index in range(max_count):
        state = apply_if(index < count, partial(update, index), state)
    return state
