"""Compile each model's chunk for an H100 without one, and count its launches and temporaries.

It needs JAX's CUDA plugin (the extra ``cuda12``) but no GPU. Nothing is run.
"""

import json
import os
import re
import sys
import time
from functools import partial

import jax
import numpy as np
from jax.experimental import topologies

import grn_jax as grn
from benchmarks.common import parser, timed, write_table
from grn_jax.backend.layout import choose_layout
from grn_jax.preparation import prepare_run
from grn_jax.run.chains import init_chains
from grn_jax.run.chunk import ChunkSchedule, make_program, run_chunk
from grn_jax.samplers.protocol import ProblemShape

TARGET_COUNT, REGULATOR_COUNT, TIME_COUNT, CHAIN_COUNT = 2000, 1500, 48, 8
_H100_BYTES = 84_978_434_048
_H100 = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "registers_per_core_limit": 2**16,
    "registers_per_block_limit": 2**16,
    "shared_memory_per_block": 48 * 1024,
    "shared_memory_per_block_optin": 227 * 1024,
    "shared_memory_per_core": 228 * 1024,
    "l2_cache_size": 50 * 2**20,
    "device_memory_size": _H100_BYTES,
    "memory_bandwidth": 3_352_320_000_000,
    "cuda_compute_capability": "{ major: 9 feature_extension: ACCELERATED_FEATURES }",
}
_INSTRUCTION = re.compile(r"^\s+(?:ROOT )?%\S+ = .*?\s([a-z][a-z-]*)\(")
# Every other instruction of a scheduled program is a kernel or a copy.
_FREE = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "opt-barrier"}


def create_h100():
    fields = " ".join(f"{name}: {value}" for name, value in _H100.items())
    target = (
        f'gpu_device_info {{ {fields} }} platform_name: "CUDA" '
        'dnn_version_info { major: 9 minor: 10 } device_description_str: "NVIDIA H100 80GB HBM3"'
    )
    try:
        topology = topologies.get_topology_desc(
            "h100", "cuda", target_config=target, topology="1x1x1"
        )
    except (RuntimeError, NotImplementedError) as error:
        sys.exit(f'Compiling for an H100 needs pip install ".[cuda12]" ({error}).')
    return topology.devices[0]


def configure(model, device):
    """The run on the H100. Targets and regulators are halved while a limit refuses them."""
    target_count, regulator_count = TARGET_COUNT, REGULATOR_COUNT
    while True:
        data, _, names = grn.simulate(
            genes=target_count, regulators=regulator_count, times=TIME_COUNT, series=1
        )
        try:
            config = prepare_run(data, model, regulators=names, chains=CHAIN_COUNT)
            break
        except grn.InputError:
            target_count, regulator_count = target_count // 2, regulator_count // 2
    shape = ProblemShape(target_count, regulator_count, TIME_COUNT - 1)
    cost = config.algorithm.estimate_cost(shape)
    block_bytes = cost.bytes_per_chain_target, cost.max_block_bytes
    # JAX takes three quarters of a card.
    layout = choose_layout(
        (device,), _H100_BYTES * 3 // 4, CHAIN_COUNT, target_count, 1, *block_bytes
    )
    return config._replace(layout=layout)


def compile_for_h100(config):
    data = config.algorithm.prepare_data(config.get_inputs("float32"))
    states, parameters = init_chains(config, data)
    keys, schedule = np.zeros((CHAIN_COUNT, 2), np.uint32), ChunkSchedule(*np.int32([0, 1, 1]))
    sharding = jax.sharding.make_single_device_sharding(config.layout.devices[0])
    shapes = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(
            x.shape, jax.dtypes.canonicalize_dtype(x.dtype), sharding=sharding
        ),
        (keys, states, parameters, data, schedule),
    )
    function = partial(run_chunk, make_program(config.algorithm, states, config.layout))
    start = time.process_time()
    compiled, seconds = timed(
        lambda: jax.jit(function).lower(*shapes).compile({"xla_gpu_autotune_level": 0})
    )
    return compiled, {
        "compile_seconds": round(seconds, 1),
        "compile_cpu_seconds": round(time.process_time() - start, 1),
        "slots": states.per_target.slots.parents.shape[-1],
        "block_size": config.layout.block_size,
    }


def split_computations(text):
    """Each computation's instructions, as (opcode, line)."""
    computations, name = {}, None
    for line in text.splitlines():
        if header := re.match(r"(ENTRY )?%(\S+) \(.*\{$", line):
            name = "entry" if header[1] else header[2]
            computations[name] = []
        elif name and (instruction := _INSTRUCTION.match(line)):
            computations[name].append((instruction[1], line))
    return computations


def get_loop_body(line):
    return re.search(r"body=%([^\s,]+)", line)[1]


def count_launches(computations, name):
    """A loop counts once for each iteration if its length is known, and once if not."""
    total = 0
    for opcode, line in computations[name]:
        if opcode == "while":
            length = re.search(r'"known_trip_count":\{"n":"(\d+)"', line)
            total += int(length[1] if length else 1) * count_launches(
                computations, get_loop_body(line)
            )
        elif opcode in ("conditional", "call"):
            callees = re.findall(
                r"%([^\s,}]+)", re.split(r"computations?=|to_apply=", line, maxsplit=1)[1]
            )
            total += max(count_launches(computations, x) for x in callees if x in computations)
        else:
            total += opcode not in _FREE
    return total


def measure(model, device, dump_directory=None):
    config = configure(model, device)
    compiled, figures = compile_for_h100(config)
    text = compiled.as_text()
    if dump_directory:
        (dump_directory / f"{model}.hlo").write_text(text)
    computations = split_computations(text)
    loops = [line for lines in computations.values() for opcode, line in lines if opcode == "while"]
    (moves,) = (line for line in loops if re.search(r'link_moves\)*/while"', line))
    target_count, regulator_count = config.candidates.factors.shape
    return {
        "launches_per_move": count_launches(computations, get_loop_body(moves)),
        "temporary_bytes_per_chain_target": round(
            compiled.memory_analysis().temp_size_in_bytes / (CHAIN_COUNT * target_count)
        ),
        "launches_per_sweep": count_launches(computations, "entry"),
        # One of them is the chunk's own loop over the sweeps.
        "loops_of_unknown_length": sum("known_trip_count" not in line for line in loops) - 1,
        "targets": target_count,
        "regulators": regulator_count,
        **figures,
    }


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--json", action="store_true")
    arguments.add_argument("--models", nargs="+", default=list(grn.models.PRESETS))
    arguments.add_argument("--dump", action="store_true", help="write each program into --out")
    options = arguments.parse_args()
    os.environ["JAX_PLATFORMS"] = "cpu"
    jax.config.update("jax_platforms", "cpu")
    device = create_h100()
    if options.dump:
        options.out.mkdir(parents=True, exist_ok=True)
    figures = {
        model: measure(model, device, options.out if options.dump else None)
        for model in options.models
    }
    if options.json:
        print(json.dumps(figures, indent=2))
    else:
        write_table([{"model": x, **row} for x, row in figures.items()], options.out, "gpu_program")


if __name__ == "__main__":
    main()
