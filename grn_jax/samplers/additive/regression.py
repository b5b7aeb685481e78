"""One target's additive regression, as the group visit sees it."""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp

from grn_jax.arrays import Array
from grn_jax.backend.control_flow import is_vectorized, tree_index
from grn_jax.backend.products import dot, dot_small, sum_products
from grn_jax.moves.group_link import Group
from grn_jax.moves.group_regression import (
    GroupGram,
    GroupPosterior,
    GroupVector,
    condition_group,
    create_slab,
    factorize_group,
)
from grn_jax.moves.group_visit import Residual
from grn_jax.moves.slabs import SlabModel, SlabParameters
from grn_jax.samplers.additive.data import AdditiveDesign, GroupData


class AdditiveRegression(NamedTuple):
    """A ``GroupRegression``. A CPU keeps the residual's products with all candidates up to date.

    A GPU recomputes them for each move, which moves fewer bytes.
    """

    design: AdditiveDesign
    slab: SlabModel

    def get_group(self, candidate: Array) -> Group:
        return self.wrap_group(tree_index(self.design.groups, candidate))

    def wrap_group(self, group: GroupData) -> Group:
        basis, (gram, slopes) = group
        return Group(
            compute_response=lambda coefficients: dot_small(coefficients, basis),
            compute_products=lambda residual: self._split(dot_small(basis, residual)),
            condition=partial(self._condition, gram),
            compute_effect=slopes.dot,
            weighted_square=self.slab.noise_precision * (gram.dense[0][0] if gram.dense else 0),
        )

    def create_residual(self, values: Array) -> Residual:
        return Residual(values, None if is_vectorized() else self._multiply_columns(values))

    def add_response(self, residual: Residual, candidate: Array, coefficients: Array) -> Residual:
        response = dot_small(coefficients, tree_index(self.design.groups.basis, candidate))
        if residual.products is None:
            return Residual(residual.values + response)
        if len(self.design.gram):
            # Unrolled, the sum reads the Gram matrix in place; a product would copy its block.
            products = sum_products(coefficients, tree_index(self.design.gram, candidate))
        else:
            products = self._multiply_columns(response)
        products = products.reshape(residual.products.shape)
        return Residual(residual.values + response, residual.products + products)

    def project(self, residual: Residual) -> Array:
        values, products = residual
        return self._multiply_columns(values) if products is None else products

    def condition(self, products: Array, variance: Array) -> GroupPosterior:
        return self._condition(self.design.moments.gram, self._split(products), variance)

    def compute_effects(self, coefficients: GroupVector) -> Array:
        return self.design.moments.slopes.dot(coefficients)

    def _multiply_columns(self, values: Array) -> Array:
        return dot(values, self.design.columns).reshape(-1, len(self.design.groups.basis))

    def _split(self, values: Array) -> GroupVector:
        return GroupVector.split(values, int(self.slab.family.has_free_line))

    def _condition(self, gram: GroupGram, products: GroupVector, variance: Array) -> GroupPosterior:
        family, parameters, noise_precision = self.slab
        precision = GroupVector([1.0] * len(gram.dense), self.slab.unit_precision / variance)
        slab = create_slab(precision, log_weight=family.log_weight(variance, parameters))
        factor = factorize_group(gram, slab, noise_precision)
        return condition_group(factor, slab, products, noise_precision)


def build_regression(design: AdditiveDesign, precisions: tuple[Array, Array]) -> AdditiveRegression:
    """``precisions`` are the target's noise precision and its group lasso's λ."""
    noise_precision, shrinkage = map(jnp.asarray, precisions)
    parameters = SlabParameters(design.slab_variance, design.slab_shape, shrinkage)
    return AdditiveRegression(design, SlabModel(design.config.slab, parameters, noise_precision))
