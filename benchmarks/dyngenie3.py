"""Runs dynGENIE3 on every core, where Python can import it."""

import contextlib
import importlib.util
import io
import os

import numpy as np


def is_installed():
    return importlib.util.find_spec("dynGENIE3") is not None


def run(data):
    """Its scores as (regulator, target), from 1,000 trees."""
    from dynGENIE3 import dynGENIE3

    masks = [data.series == label for label in np.unique(data.series)]
    values, times = ([array[mask] for mask in masks] for array in (data.values, data.times))
    with contextlib.redirect_stdout(io.StringIO()):
        return dynGENIE3(values, times, ntrees=1000, nthreads=len(os.sched_getaffinity(0)))[0]
