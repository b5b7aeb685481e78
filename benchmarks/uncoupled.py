"""Families of genes that do not regulate each other, so that every reported link is false."""

import numpy as np

import grn_jax as grn


def white_noise(rng, genes, time):
    return rng.normal(size=(len(time), genes))


def random_walks(rng, genes, time):
    return white_noise(rng, genes, time).cumsum(0)


def sigmoids(rng, genes, time):
    onset, width = rng.uniform(0.15, 0.85, genes) * len(time), rng.uniform(0.5, 2.5, genes)
    return _measure(rng, rng.choice([-1, 1], genes) * np.tanh((time - onset) / (2 * width)))


def rhythms(rng, genes, time):
    """One period for all genes, with a second harmonic in half of the data sets."""
    angle = 2 * np.pi * (time / rng.uniform(6, 14) + rng.random(genes))
    return _measure(rng, np.sin(angle) + rng.choice([0, 0.4]) * np.cos(2 * angle))


def smooth_curves(rng, genes, time):
    kernel = np.exp(-(((time - time.T) / rng.uniform(2, 5)) ** 2) / 2)
    factor = np.linalg.cholesky(kernel + 1e-8 * np.eye(len(time)))
    return _measure(rng, factor @ white_noise(rng, genes, time))


def counts(rng, genes, time):
    """Constant genes, sequenced to a depth that drifts and jumps."""
    depth = np.exp(0.25 * random_walks(rng, 1, time) + 0.4 * white_noise(rng, 1, time))
    level = rng.lognormal(4, 1.5, genes) * rng.gamma(20, 1 / 20, (len(time), genes))
    return rng.poisson(depth * level).astype(float)


FAMILIES = {
    family.__name__: family
    for family in (white_noise, random_walks, sigmoids, rhythms, smooth_curves, counts)
}


def uncoupled(family, seed, genes=60, times=None):
    """One series, of 19, 24 or 48 times unless they are given."""
    rng = np.random.default_rng([seed, list(FAMILIES).index(family)])
    time = np.arange(times or (24, 48, 19)[seed % 3], dtype=float)
    ones = np.full(len(time), "1")
    values = FAMILIES[family](rng, genes, time[:, None])
    return grn.TimeCourse(values, tuple(f"g{gene}" for gene in range(genes)), time, ones, ones)


def _measure(rng, signal):
    error = np.exp(rng.uniform(np.log(0.03), np.log(0.4)))
    return signal / signal.std() + error * rng.normal(size=signal.shape)
