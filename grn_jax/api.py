"""``sample`` and ``infer``, which join the package's parts."""

import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import xarray as xr

from grn_jax.backend.hardware import is_first_host
from grn_jax.checkpoint_migration import migrate_checkpoint, read_preparation_rules
from grn_jax.data.cells import FilePath
from grn_jax.data.expression import Expression
from grn_jax.data.rules import CURRENT_RULES, PreparationRules
from grn_jax.errors import InferenceWarning, InputError
from grn_jax.files.run_directory import RunDirectory
from grn_jax.interference.network import DEFAULT_THRESHOLD, Network, check_threshold, compile_ahead
from grn_jax.models import DEFAULT_MODEL, Model
from grn_jax.output.directories import write_run
from grn_jax.output.selection import choose_links
from grn_jax.posterior.assemble import assemble
from grn_jax.posterior.containers import InferenceData
from grn_jax.posterior.convergence import describe_stop
from grn_jax.posterior.provenance import RunRecorder
from grn_jax.preparation import describe_run, prepare_run
from grn_jax.run.checkpoint import Checkpoint
from grn_jax.run.config import RunConfig
from grn_jax.run.driver import run_chains
from grn_jax.scoring.score import check_rate


def sample(
    data: Expression | None = None,
    model: str | Model = DEFAULT_MODEL,
    *,
    progress: bool = True,
    **options: Any,
) -> InferenceData:
    """Draw from the posterior over networks, and return ArviZ InferenceData.

    Args:
        data: A ``TimeCourse``, a frame, an AnnData, or one or more files.
        model: A name in ``grn.models.PRESETS``, or a ``Model``.
        samples, times, repeats, genes_in, worksheet, duplicates, roles, pseudotime: As for
            ``read_expression``.
        keep: Use only this many genes, those that change most over time.
        regulators: The genes that may regulate, as names or a file. By default, all.
        force_on, force_off: ``(regulator, target)`` pairs, as a list, a frame or a file.
        prior_odds: Factors on links' prior odds: ``{(regulator, target): factor}``, a frame or
            a file.
        prior_network: Known links, with or without weights. Each gets up to 10 times the odds.
            Under ``kinetic``, regulators also act through the activities that their targets show.
        steady_states, knockout_panel: Samples without a time, as files, frames or AnnData. A
            panel's column ``knockout`` names the genes. With either, ``data`` may be None.
        transform: ``"counts"``, ``"sqrt"``, ``"log"`` or ``"none"``. By default, raw counts are
            normalised and logged, and ``kinetic`` and ``latent`` choose among the others.
        inputs: Columns of the table that are treatments, light or the like, and no genes.
        knockouts: ``{series: genes}``. Those genes' own equations are dropped there.
        seed: Fixes the result on one machine.
        chains: By default 8 under ``kinetic`` and with latent paths, and otherwise 16. A GPU runs
            eight times as many.
        devices: How many to spread the targets over. By default, all.
        warmup: The sweeps that each chain discards.
        draws: The sweeps that each chain makes. Without it, the run goes on until every link
            probability has a standard error of at most ``precision``, or until ``max_draws``.
        precision: By default 0.035 under ``kinetic``, 0.025 with latent paths, else 0.0075.
        max_draws: The default depends on the model, and is lower for larger problems.
        dtype: ``"auto"`` uses float32, and float64 once rounding could matter.
        progress: Whether to report on standard error.
    """
    recorder = RunRecorder(data, options)
    return _sample(prepare_run(data, model, **options), recorder, progress)


def infer(
    data: Expression | None = None,
    model: str | Model = DEFAULT_MODEL,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    fdr: float | None = None,
    out: FilePath | None = None,
    overwrite: bool = False,
    resume: bool = False,
    progress: bool = True,
    **options: Any,
) -> Network:
    """Read, sample and correct for interference. ``options`` are those of ``sample``.

    With ``fdr``, the links are picked for that Bayesian false discovery rate. With ``out``, a
    checkpoint, the posterior, the tables and the report are written into that directory. What is
    already there is replaced only with ``overwrite``, or continued with ``resume``.
    """
    check_threshold(threshold)
    check_rate(fdr or 0)
    recorder = RunRecorder(data, options)
    if out is None:
        if resume:
            raise InputError("resume needs out, the directory of the run to continue.")
        return _find_network(
            prepare_run(data, model, **options), recorder, threshold, fdr, progress
        )
    directory = RunDirectory(out)
    paths, resumes = directory.select_checkpoints(overwrite, resume, recorder.input_paths)
    prepare = cache(partial(prepare_run, data, model, **options))
    prepare(_choose_rules(paths[0], resumes))  # bad input must not create the directory
    with directory.lock() if is_first_host() else nullcontext():
        # Another run may have ended here while the data were read.
        paths, resumes = directory.select_checkpoints(overwrite, resume)
        config, checkpoint = _open_checkpoint(paths, resumes, prepare)
        network = _find_network(config, recorder, threshold, fdr, progress, checkpoint)
        if is_first_host():
            write_run(network, directory, checkpoint.path)
    return network


def _choose_rules(path: Path, resumes: bool) -> PreparationRules:
    return read_preparation_rules(path) if resumes else CURRENT_RULES


def _open_checkpoint(
    paths: list[Path], resumes: bool, prepare: Callable[[PreparationRules], RunConfig]
) -> tuple[RunConfig, Checkpoint]:
    """A stopped overwrite leaves two checkpoints. Return the first that fits the request."""

    def open_run(path: Path) -> tuple[RunConfig, Checkpoint]:
        config = prepare(_choose_rules(path, resumes))
        return config, Checkpoint(path, config, resumes, migrate_checkpoint)

    for path in paths if len(paths) > 1 else ():
        with suppress(InputError):
            config, checkpoint = open_run(path)
            checkpoint.read(config)
            return config, checkpoint
    return open_run(paths[0])


def _find_network(
    config: RunConfig,
    recorder: RunRecorder,
    threshold: float,
    fdr: float | None,
    progress: bool,
    checkpoint: Checkpoint | None = None,
) -> Network:
    targets, regulators = config.candidates.factors.shape
    draw_count = config.layout.chain_count * config.schedule.max_draws
    with ThreadPoolExecutor(1) as helper:
        # Tracing the sampler leaves the other cores idle.
        helper.submit(compile_ahead, targets, regulators, draw_count, threshold)
        tree = _sample(config, recorder, progress, checkpoint, stacklevel=4)
    return choose_links(tree, threshold, fdr)


def _sample(
    config: RunConfig,
    recorder: RunRecorder,
    progress: bool,
    checkpoint: Checkpoint | None = None,
    stacklevel: int = 3,
) -> xr.DataTree:
    if progress := progress and is_first_host():
        print(describe_run(config), file=sys.stderr)
    run = run_chains(config, progress, checkpoint)
    tree = assemble(run, config)
    recorder.attach(tree, resumed=bool(checkpoint and checkpoint.resumes))
    if run.report.stopped_by in ("limit", "interrupt"):
        warnings.warn(describe_stop(tree), InferenceWarning, stacklevel=stacklevel)
    elif progress:
        print(describe_stop(tree), file=sys.stderr)
    return tree
