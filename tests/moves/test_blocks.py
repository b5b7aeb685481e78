"""The schedule by which a vectorised sweep visits some targets more often than others."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from grn_jax.backend.control_flow import vectorize
from grn_jax.backend.layout import DeviceLayout, Partitioned
from grn_jax.moves.blocks import TargetInfo, visit_blocks
from grn_jax.samplers.common.visits import reallocate_visits

BLOCK_SIZE, TARGET_COUNT, ROUND_COUNT = 8, 32, 8


def allocate_visits(needed, real_count, device_count):
    size = device_count * TARGET_COUNT
    layout = DeviceLayout((None,) * device_count, True, 2, BLOCK_SIZE, size)
    parameters = Partitioned({"visit_count": (np.arange(size) < real_count).astype(np.int32)}, {})
    return reallocate_visits(parameters, np.resize(needed, size), layout).per_target["visit_count"]


@pytest.mark.parametrize("real_count", [20, 32, 50, 64])
@pytest.mark.parametrize("needed", [[0], [1e6], [np.nan, 1e6, -3, 4, *[0] * 12]])
def test_the_visits_fit_the_rounds_of_each_device(needed, real_count):
    counts = allocate_visits(needed, real_count, device_count=2)
    assert (counts[:real_count] >= 1).all() and not counts[real_count:].any()
    assert counts.max() <= ROUND_COUNT
    assert (counts.reshape(2, -1).sum(1) <= ROUND_COUNT * BLOCK_SIZE).all()
    if len(needed) == 1:
        assert counts[:real_count].min() >= 2
    else:
        assert counts[1] == ROUND_COUNT > counts[2]


@pytest.mark.device
def test_each_visit_continues_the_last_with_new_random_numbers():
    counts = allocate_visits([0, 1e6, 0, 3, *[0] * 12], real_count=30, device_count=1)
    data = np.arange(1.0, TARGET_COUNT + 1)

    def visit_targets(keys, states, data, _index):
        states += data
        statistics = {"state": states, "normals": jax.vmap(sample_normals)(keys)}
        return states, TargetInfo(statistics, states == 2 * ROUND_COUNT, states)

    def sample_normals(key):
        return jax.random.normal(key, (4000,))

    def run_sweep(key):
        start, given = jnp.zeros(TARGET_COUNT), jnp.array(data)
        return visit_blocks(visit_targets, key, 0, start, given, BLOCK_SIZE, jnp.array(counts))

    keys = jax.random.split(jax.random.key(0))
    states, info = jax.device_get(jax.jit(vectorize(run_sweep))(keys))
    np.testing.assert_array_equal(states, [counts * data] * 2)
    means = np.where(counts > 0, (counts + 1) / 2 * data, 0)
    np.testing.assert_allclose(info.statistics["state"], [means] * 2, rtol=1e-6)
    variances = info.statistics["normals"].var((0, 2))
    np.testing.assert_allclose(variances * counts, counts > 0, atol=0.07)
    assert info.overflowed.all()
