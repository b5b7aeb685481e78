"""How chains and targets are laid out on the devices."""

import math
from typing import Any, NamedTuple

import jax
from numpy.typing import NDArray

from grn_jax.backend.hardware import count_cores
from grn_jax.backend.padding import VECTOR_WIDTH, pad_axis, round_up

SCHEDULED_VISIT_COUNT = 2
"""The mean visits to a target in a vectorised sweep, under a sampler that reallocates them."""
_DEVICE_MEMORY_PER_BLOCK = 1 / 8
_VECTORIZED_CPU_BLOCK_BYTES = 2**28


class Partitioned[PerTarget, Shared](NamedTuple):
    """A pytree in two parts. Only the first is split between devices."""

    per_target: PerTarget
    """Its leaves have the padded targets along their first axis, after any chains and draws."""
    shared: Shared


class DeviceLayout(NamedTuple):
    devices: tuple[Any, ...]
    vectorized: bool
    """Whether all chains and a block's targets are vmapped, as suits a GPU."""
    chain_count: int
    block_size: int
    """The targets that are updated together."""
    padded_target_count: int

    @property
    def batch_size(self) -> int:
        """The chains in one call."""
        return self.chain_count if self.vectorized else 1

    @property
    def worker_count(self) -> int:
        return 1 if self.vectorized else min(count_cores(), self.chain_count)

    @property
    def is_sequential(self) -> bool:
        """Whether one target is updated at a time, so that a chunk can be one CPU routine."""
        return not self.vectorized and self.block_size == 1

    def pad_targets[Tree](self, tree: Tree, fill_value: float = 0) -> Tree:
        """Pad the first axis of every leaf with targets that have no data."""

        def pad(leaf: NDArray) -> NDArray:
            return pad_axis(leaf, 0, fill_value, self.padded_target_count)

        return jax.tree.map(pad, tree)


def is_vectorized_on(devices: tuple[Any, ...]) -> bool:
    # Devices communicate in every sweep, which one CPU routine cannot do.
    return devices[0].platform != "cpu" or len(devices) > 1


def choose_layout(
    devices: tuple[Any, ...],
    device_bytes: int | None,
    chain_count: int,
    target_count: int,
    cpu_block_size: int,
    bytes_per_chain_target: int,
    max_block_bytes: float = math.inf,
) -> DeviceLayout:
    """Equal blocks that fit the device. Sizes are rounded, so similar problems share a program."""
    vectorized, max_size = is_vectorized_on(devices), cpu_block_size
    if vectorized:
        budget = (device_bytes or 0) * _DEVICE_MEMORY_PER_BLOCK
        budget = min(budget or _VECTORIZED_CPU_BLOCK_BYTES, max_block_bytes)
        max_size = max(1, int(budget) // (bytes_per_chain_target * chain_count))
    elif cpu_block_size == 1:
        return DeviceLayout(devices, False, chain_count, 1, round_up(target_count, VECTOR_WIDTH))
    block_count = round_up(-(-target_count // max_size), len(devices))
    block_size = round_up(-(-target_count // block_count), 8 if vectorized else 2)
    if vectorized:
        block_count = round_up(-(-target_count // block_size), len(devices))
    return DeviceLayout(devices, vectorized, chain_count, block_size, block_count * block_size)
