"""Priors on the links. A new one derives from ``SizePrior`` or ``RegulatorPrior``."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from grn_jax.models.checks import positive, require, whole


class SizePrior(ABC):
    """A parent set's prior weight depends on its size alone. Targets are independent."""

    @abstractmethod
    def log_odds(self, regulators: int) -> Sequence[float]:
        """Of adding a given parent to 0, 1, 2... others. The last entry holds from there on."""


class RegulatorPrior(ABC):
    """Each regulator has its own rate of links, drawn from one of several equally likely laws."""

    @abstractmethod
    def rate_grid(self, regulators: int) -> tuple[Any, Any]:
        """The log odds that a rate may have, and each law's masses on them as (law, level)."""


@dataclass(frozen=True)
class SharedRate:
    """Each link is present with probability ρ ~ Beta(a, b), one ρ for the whole network."""

    a: float = 0.5
    b: float = 0.5

    def __post_init__(self) -> None:
        require(self, "positive values", positive(self.a, self.b))


@dataclass(frozen=True)
class HubPrior(RegulatorPrior):
    """Regulator j has its own rate ρ[j] ~ Beta(a, b), cut off at ``largest_rate``.

    a is log-uniform from 0.1 to 50, so the data say whether there are hubs. The mean number of
    parents is log-uniform from 0.02 to ``most_parents``.
    """

    most_parents: float = 3.0
    largest_rate: float = 0.4

    def __post_init__(self) -> None:
        require(self, "positive values", positive(self.most_parents, self.largest_rate))
        require(self, "a rate from 0.01 to 0.99", 0.01 <= self.largest_rate <= 0.99)

    def rate_grid(self, regulators: int) -> tuple[Any, Any]:
        from grn_jax.models.rate_grids import hub_grid  # SciPy would slow the command's start

        return hub_grid(self.most_parents, self.largest_rate, regulators)


@dataclass(frozen=True)
class FlatPrior:
    """Each link is present with a fixed probability."""

    probability: float = 0.5

    def __post_init__(self) -> None:
        require(
            self,
            "a probability between 0 and 1",
            positive(self.probability) and self.probability < 1,
        )


@dataclass(frozen=True)
class InDegreeCap(SizePrior):
    """A target has at most k free parents, for a random k from 1 to ``most``.

    Every allowed pair of k and a parent set has the same prior weight.
    """

    most: int = 5

    def __post_init__(self) -> None:
        require(self, "1 to 100 parents at most", whole(self.most, 1, 100))

    def log_odds(self, regulators: int) -> Sequence[float]:
        """Summed over k, a set of size s ≤ most has the weight ``most + 1 - max(s, 1)``."""
        weights = [self.most + 1 - max(size, 1) for size in range(self.most + 1)]
        return [*(math.log(more / fewer) for fewer, more in pairwise(weights)), -math.inf]
