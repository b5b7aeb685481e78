"""Whether several CPU devices, and several processes on loopback, agree with one device."""

import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import grn_jax as grn
from benchmarks.common import parser, start_command, write_input, write_table


def run_spread(folder, arguments, processes, devices):
    """The command as the tasks of a SLURM job would run it, with ``devices`` in each."""
    variables = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    if processes > 1:
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        arguments = *arguments, "--distributed"
        variables |= {
            "JAX_COORDINATOR_ADDRESS": address,
            "JAX_COORDINATOR_BIND_ADDRESS": address,
            "SLURM_JOB_ID": "1",
            "SLURM_STEP_NODELIST": "localhost",
            "SLURM_NTASKS": str(processes),
            "SLURM_LOCALID": "0",
        }
    with ExitStack() as stack:
        tasks = []
        for rank in range(processes):
            own = variables | {"SLURM_PROCID": str(rank)}
            tasks.append(start_command(folder, *arguments, "--out", "run", variables=own))
            stack.callback(tasks[-1].kill)
        for task in tasks:
            if task.wait(900):
                raise subprocess.CalledProcessError(task.returncode, task.args)
    return grn.load(folder / "run" / "posterior.nc")


def compare(data, model, draws, processes, devices):
    """``disagreement`` is near 1 where Monte Carlo error explains the differences."""
    with tempfile.TemporaryDirectory() as name:
        options = f"--model {model} --chains 8 --warmup {draws // 2} --draws {draws}".split()
        spread = run_spread(
            Path(name), (*write_input(Path(name), data), *options), processes, devices
        )
    single = grn.sample(data, model, seed=1, warmup=draws // 2, draws=draws, progress=False)
    runs = spread["links"], single["links"]
    difference = np.subtract(*(links["probability"].to_numpy().mean(0) for links in runs))
    variance = sum(links["mcse"].to_numpy() ** 2 for links in runs)
    return {
        "model": model,
        "processes": processes,
        "devices": int(spread["posterior"].devices),
        "largest_difference": np.abs(difference).max(),
        "disagreement": np.sqrt((difference**2).sum() / variance.sum()),
    }


def main():
    options = parser(__doc__).parse_args()
    data = grn.simulate_kinetics(genes=12, series=3).data
    rows = [
        compare(data, model, 200, *layout)
        for model in ("linear", "group-lasso", "latent")
        for layout in ((1, 4), (2, 1))
    ]
    write_table(rows, options.out, "devices")


if __name__ == "__main__":
    main()
