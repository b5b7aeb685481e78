"""Matrix products at full precision, in the form that the device runs fastest."""

from collections.abc import Iterable
from functools import partial, reduce
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Float, Int

from grn_jax.arrays import Array
from grn_jax.backend.control_flow import (
    fori_loop,
    gather_batch,
    get_batch_index,
    is_vectorized,
    tree_index,
)
from grn_jax.backend.padding import round_up
from grn_jax.backend.routines import is_in_routine

_MAX_UNROLLED_ROWS, _ROWS_PER_ITERATION = 32, 8
# More tiles need less padding, and more copies of the matrices.
_TILES_PER_MATRIX, _TILE_MULTIPLE = 8, 16


def dot(left: Array, right: Array, row_count: Int[Array, ""] | None = None) -> Array:
    """``left @ right``. In a routine, XLA would not vectorise it, so it is spelled out.

    There, the work can stop after the first ``row_count`` weights in ``left``, if the rest are 0.
    """
    if not is_in_routine():
        # A GPU would otherwise multiply float32 in a format of ten bits.
        return jnp.matmul(left, right, precision=lax.Precision.HIGHEST)
    if right.ndim == 1:
        return (left * right).sum(-1)
    if left.ndim > 1:
        return lax.map(lambda weights: dot(weights, right), left)
    size = _ROWS_PER_ITERATION if row_count is None else _ROWS_PER_ITERATION // 2

    def add_rows(weights: Array, rows: Array, total: Array) -> Array:
        return sum((weights[row] * rows[row] for row in range(len(rows))), total)

    def add_group(group: Array, total: Array) -> Array:
        read = partial(lax.dynamic_slice_in_dim, allow_negative_indices=False)
        return add_rows(read(left, group * size, size), read(right, group * size, size), total)

    group_count = len(left) // size * (row_count is not None or len(left) > _MAX_UNROLLED_ROWS)
    rest = slice(group_count * size, None)
    total = add_rows(left[rest], right[rest], jnp.zeros(right.shape[1], right.dtype))
    if not group_count:
        return total
    if row_count is None:
        return fori_loop(group_count, add_group, total)
    used_count = jnp.minimum(lax.div(row_count + size - 1, jnp.int32(size)), group_count)
    return fori_loop(used_count, add_group, total)


class MatrixGroups(NamedTuple):
    """The members of a batch in tiles that use the same matrix, and so share one product."""

    matrices: Float[Array, "tile row column"]
    members: Int[Array, "tile member"]
    position: Int[Array, ""]
    """Of the caller, in the flattened ``members``."""

    def multiply(self, vectors: Float[Array, "vector row"]) -> Float[Array, "vector column"]:
        """``vectors @ matrices[index]``"""
        tile_count, row_count, column_count = self.matrices.shape
        tiles = gather_batch(vectors)[self.members].reshape(tile_count, -1, row_count)
        products = dot(tiles, self.matrices).reshape(-1, len(vectors), column_count)
        return tree_index(products, self.position)


def group_by_matrix(matrices: Array, index: Int[Array, ""]) -> MatrixGroups:
    """Under ``vectorize``, sort the batch by ``index``, and pad each group to whole tiles."""
    indices = gather_batch(index)
    member_count, matrix_count = len(indices), len(matrices)
    tile_size = round_up(-(-member_count // (_TILES_PER_MATRIX * matrix_count)), _TILE_MULTIPLE)
    tile_count = member_count // tile_size + matrix_count
    counts = (jnp.arange(matrix_count)[:, None] == indices).cumsum(1, jnp.int32)
    tile_counts = -(-counts[:, -1] // tile_size)
    first_tiles, members = tile_counts.cumsum() - tile_counts, jnp.arange(member_count)
    positions = first_tiles[indices] * tile_size + counts[indices, members] - 1
    tile_indices = (first_tiles <= jnp.arange(tile_count)[:, None]).sum(1) - 1
    return MatrixGroups(
        matrices[tile_indices],
        jnp.zeros_like(members, shape=tile_count * tile_size)
        .at[positions]
        .set(members)
        .reshape(tile_count, tile_size),
        positions[get_batch_index()],
    )


def dot_indexed(vector: Array, matrices: Array, index: Int[Array, ""]) -> Array:
    """``vector @ matrices[index]``, without a copy of that matrix.

    The vector's length is a multiple of the vector width.
    """
    if is_vectorized():
        return group_by_matrix(matrices, index).multiply(vector[None])[0]
    rows = matrices.reshape(-1, matrices.shape[2])
    read = partial(
        lax.dynamic_slice_in_dim, slice_size=_ROWS_PER_ITERATION, allow_negative_indices=False
    )

    def add_rows(group: Array, total: Array) -> Array:
        start = group * _ROWS_PER_ITERATION
        return total + sum_products(read(vector, start), read(rows, index * len(vector) + start))

    return fori_loop(len(vector) // _ROWS_PER_ITERATION, add_rows, jnp.zeros_like(rows[0]))


def compute_gram(rows: Array) -> Array:
    """``rows @ rows.T``"""
    if is_in_routine():
        return lax.map(lambda row: dot(rows, row), rows)
    return dot(rows, rows.T)


def sum_products(left: Iterable[Array], right: Iterable[Array]) -> Array:
    """``Σ left[i] * right[i]``, unrolled, so that XLA fuses it with its neighbours."""
    terms = [first * second for first, second in zip(left, right, strict=True)]
    return reduce(jnp.add, terms) if terms else 0.0


def dot_small(left: Array, right: Array, row_count: Int[Array, ""] | None = None) -> Array:
    """``dot`` of a vector with a small matrix or vector. On a GPU it calls no library."""
    if not is_vectorized():
        return dot(left, right, row_count)
    return (left * right).sum(-1) if right.ndim == 1 else (left[:, None] * right).sum(0)
