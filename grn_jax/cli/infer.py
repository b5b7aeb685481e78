"""The ``infer`` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import grn_jax as grn
from grn_jax.cli import reading_options as reading
from grn_jax.cli.options import (
    Fdr,
    Keep,
    Out,
    Overwrite,
    Seed,
    Threshold,
    Transform,
    file_option,
    text_option,
)
from grn_jax.models import DEFAULT_MODEL, PRESETS

_INTERRUPTED = 130


def parse_knockouts(arguments: list[str] | None) -> dict[str, list[str]]:
    knockouts: dict[str, list[str]] = {}
    for series, gene in reading.split_assignments(arguments, "--knockout takes SERIES=GENE"):
        knockouts.setdefault(series, []).append(gene)
    return knockouts


def infer(
    out: Out,
    files: Annotated[
        list[Path] | None, Argument(help="Time courses of expression, in any usual layout.")
    ] = None,
    model: Annotated[str, Option(help=f"One of: {', '.join(PRESETS)}.")] = DEFAULT_MODEL,
    samples: reading.Samples = None,
    times: reading.Times = None,
    repeats: reading.Repeats = None,
    genes_in: reading.GenesIn = None,
    worksheet: reading.Worksheet = None,
    duplicates: reading.Duplicates = None,
    roles: reading.Roles = None,
    pseudotime: reading.Pseudotime = None,
    keep: Keep = None,
    transform: Transform = "auto",
    inputs: Annotated[
        list[str] | None,
        text_option("NAME", "A treatment or the like, not a gene. Repeats.", "--input"),
    ] = None,
    knockouts: Annotated[
        list[str] | None,
        text_option("SERIES=GENE", "A gene knocked out there. Repeats.", "--knockout"),
    ] = None,
    steady_states: Annotated[
        list[Path] | None, file_option("Samples at rest, without times. Repeats.")
    ] = None,
    knockout_panel: Annotated[
        list[Path] | None, file_option("Samples with a column 'knockout'. Repeats.")
    ] = None,
    regulators: Annotated[Path | None, file_option("The genes that may regulate.")] = None,
    prior_network: Annotated[
        Path | None, file_option("Known links: source, target, [weight or sign].")
    ] = None,
    force_on: Annotated[Path | None, file_option("Known links: regulator, target.")] = None,
    force_off: Annotated[Path | None, file_option("Impossible links: regulator, target.")] = None,
    prior_odds: Annotated[Path | None, file_option("Rows of: regulator, target, factor.")] = None,
    threshold: Threshold = 0.55,
    fdr: Fdr = None,
    seed: Seed = 0,
    chains: Annotated[int | None, Option(help="By default, 8 or more.")] = None,
    warmup: Annotated[int | None, Option(help="Sweeps that each chain discards.")] = None,
    draws: Annotated[int | None, Option(help="Run exactly this many sweeps a chain.")] = None,
    precision: Annotated[
        float | None, Option(help="Stop at this standard error of every link.")
    ] = None,
    max_draws: Annotated[int | None, Option(help="Stop here if the precision is not met.")] = None,
    devices: Annotated[int | None, Option(help="How many to use. By default, all.")] = None,
    distributed: Annotated[
        bool, Option("--distributed", help="Join the other tasks of a SLURM or MPI job.")
    ] = False,
    resume: Annotated[bool, Option("--resume", help="Continue or extend the run in DIR.")] = False,
    overwrite: Overwrite = False,
    quiet: Annotated[bool, Option("--quiet", help="Print only warnings.")] = False,
) -> None:
    """Sample the posterior, correct for interference, and write the network and its report."""
    from grn_jax.backend.hardware import is_first_host, join_hosts
    from grn_jax.output.text import describe_folder, describe_network

    if distributed:
        join_hosts()
    network = grn.infer(
        files or None,
        model,
        out=out,
        overwrite=overwrite,
        resume=resume,
        threshold=threshold,
        fdr=fdr,
        progress=not quiet,
        samples=samples,
        times=times,
        repeats=repeats,
        genes_in=genes_in,
        worksheet=worksheet,
        duplicates=duplicates,
        roles=reading.parse_roles(roles),
        pseudotime=pseudotime,
        keep=keep,
        transform=transform,
        inputs=inputs or (),
        knockouts=parse_knockouts(knockouts),
        steady_states=steady_states or None,
        knockout_panel=knockout_panel or None,
        regulators=regulators,
        prior_network=prior_network or (),
        force_on=force_on or (),
        force_off=force_off or (),
        prior_odds=prior_odds or (),
        seed=seed,
        chains=chains,
        warmup=warmup,
        draws=draws,
        precision=precision,
        max_draws=max_draws,
        devices=devices,
    )
    if is_first_host() and not quiet:
        print(describe_network(network), describe_folder(out), sep="\n")
    if network.source["posterior"].attrs["stopped_by"] == "interrupt":
        raise typer.Exit(_INTERRUPTED)
