"""A GPU's evaluation of a ``CollapsedRegression`` with few columns of one function each.

A (chain, target) keeps only its parents. Each move factorises their small system anew, in scalar
code, and XLA fuses the gathers, the Bayes factors and their sum into one kernel.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Int

from grn_jax.arrays import Array
from grn_jax.backend.candidates import CandidateRange
from grn_jax.backend.products import sum_products
from grn_jax.moves.cholesky import Triangle, factorize_cholesky, solve_lower
from grn_jax.moves.collapsed import CollapsedRegression, Remainders
from grn_jax.moves.slots import EMPTY, BayesFactors, SlotChoice, SlotEvidence

MAX_COLUMN_COUNT = 10
"""A GPU kernel takes at most 96 operands, and this one needs each entry of the factor."""


class ParentFactor(NamedTuple):
    """L Lᵀ = λ C[S,S] + diag p, and z = L⁻¹ (λ c[S] + p m), as scalars."""

    columns: list[Array]
    """Each slot's parent, or 0 for an empty slot."""
    weights: list[Array]
    """Each column's λ, or 0 for an empty slot."""
    cholesky: Triangle
    whitened_score: list[Array]


class RefactorizedLikelihood(NamedTuple):
    """A ``MarginalLikelihood`` without a state, for a slab that all candidates share."""

    regression: CollapsedRegression

    def evaluate(self, _state: None, choice: SlotChoice) -> SlotEvidence:
        is_vacated = choice.filled & (choice.parents == choice.parent)
        factor = self.factorize(jnp.where(is_vacated, EMPTY, choice.parents))

        def compute(candidates: CandidateRange) -> BayesFactors:
            remainders = self.compute_remainders(factor, candidates)
            return self.regression.condition(remainders).bayes_factors

        current = jax.tree.map(jnp.squeeze, compute(CandidateRange(1, choice.parent)))
        return SlotEvidence(compute, current)

    def vacate(self, _state: None, _choice: SlotChoice) -> None:
        return None

    def fill(self, _state: None, _choice: SlotChoice, _candidate: Array) -> None:
        return None

    def factorize(self, parents: Int[Array, " slot"]) -> ParentFactor:
        statistics, _, weight, slab, _ = self.regression
        fixed, columns = statistics.fixed, [jnp.maximum(parent, 0) for parent in parents]
        weights = [weight] * len(fixed.squares) + [weight * (x != EMPTY) for x in parents]
        matrix = [[0.0] * row + [weight * square] for row, square in enumerate(fixed.squares)]
        scores = [weight * cross for cross in fixed.cross]
        for slot, column in enumerate(columns):
            own = CandidateRange(1, column)
            overlaps = self._read_overlaps(columns[: slot + 1], weights, own)
            matrix.append([overlap[0] * (parents[slot] != EMPTY) for overlap in overlaps])
            score = weight * own.read(statistics.cross)[0] + slab.score
            scores.append(score * (parents[slot] != EMPTY))
        ridge = [1.0] * len(fixed.squares) + slab.precision.dense * len(columns)
        cholesky = factorize_cholesky(matrix, ridge)
        # Without the barrier, XLA may recompute the factor for each candidate.
        return lax.optimization_barrier(
            ParentFactor(columns, weights, cholesky, solve_lower(cholesky, scores))
        )

    def compute_remainders(self, factor: ParentFactor, candidates: CandidateRange) -> Remainders:
        overlaps = self._read_overlaps(factor.columns, factor.weights, candidates)
        whitened = solve_lower(factor.cholesky, overlaps)
        # With the factor's own λ, no two evaluations share an array over the candidates.
        regression = self.regression._replace(weight=factor.weights[0])
        ((square,),), (cross,) = regression.read_totals(candidates)
        return Remainders(
            [[square - sum_products(whitened, whitened)]],
            [cross - sum_products(whitened, factor.whitened_score)],
        )

    def _read_overlaps(
        self, columns: list[Array], weights: list[Array], candidates: CandidateRange
    ) -> list[Array]:
        """λ C[S,candidates]"""
        rows = self.regression.read_rows(columns, candidates)
        return [weight * row for weight, row in zip(weights, rows, strict=False)]
