"""What the compiler is asked to do."""

from functools import partial

import jax
import numpy as np

import grn_jax as grn
from grn_jax.interference import conditionals
from grn_jax.interference.network import compile_ahead
from grn_jax.run import chunk
from grn_jax.scoring import curves
from tests.examples import autoregression, lower_for_cuda, sample


def test_the_correction_and_the_scores_lower_for_cuda():
    parents, values = np.zeros((3, 200, 2), np.int16), np.linspace(0, 1, 9, dtype="f")
    draws = conditionals.TargetDraws(parents, np.ones((3, 4), bool), np.zeros((3, 4), "f"))
    tree = conditionals.Tree(np.zeros((4, 2), np.int32), np.zeros((4, 4), np.int16))
    for function, *arguments in (
        (partial(conditionals.count_beta_links, block_size=2), draws, tree, values),
        (partial(conditionals.conditionals_at, block_size=2), draws, tree, np.zeros(4, np.int32)),
        (conditionals.pair_conditionals, parents, np.zeros((2, 3), np.int32)),
        (curves.evaluate, curves.Ranking(values, values, values), 0.5),
        (curves.sign_accuracy, values, values, values > 0),
        (curves.fdr_cutoff, values, 0.1),
    ):
        leaves = lambda *given, function=function: jax.tree.leaves(function(*given))  # noqa: E731
        assert "callback" not in lower_for_cuda(leaves, *arguments)


def test_a_run_compiles_once_and_similar_runs_never():
    compiled = []

    def listen(event, _seconds, **_details):
        if event.endswith("backend_compile_duration"):
            compiled.append(event)

    jax.clear_caches()
    chunk._compile.cache_clear()
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        idata = sample(autoregression(0), draws=60)
        assert len(compiled) == 1
        sample(autoregression(1, genes=7, times=31), seed=5, warmup=33, draws=77)
        sample(autoregression(2), grn.Model(intercept_scale=1), precision=0.1)
        assert len(compiled) == 1
        grn.correct_interference(idata)
        assert len(compiled) == 4
        grn.correct_interference(sample(autoregression(1, genes=7, times=31), draws=55))
        assert len(compiled) == 4
        # On 20 genes the correction is new, but `infer` need not wait for more than the synergy.
        larger = sample(autoregression(3, genes=20), draws=60)
        compile_ahead(20, 20, 1000, 0.55)
        compiled.clear()
        grn.correct_interference(larger)
        assert len(compiled) == 1
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
