"""The arrays of the additive regression."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from grn_jax.arrays import Array
from grn_jax.backend.padding import pad_axis
from grn_jax.data.trajectories import Trajectories
from grn_jax.features.bases import Basis, compute_mean_slopes, count_functions, orthogonal_basis
from grn_jax.models import FlatPrior, GroupLassoSlab, Model, NormalSlab, PenalisedSlab
from grn_jax.moves import slabs
from grn_jax.moves.group_regression import GroupGram, GroupVector
from grn_jax.moves.noise import NoisePrior
from grn_jax.samplers.common.exact import assemble_data
from grn_jax.samplers.common.link_prior import list_forced_regulators
from grn_jax.samplers.protocol import EMPTY, Partitioned, SamplerInputs

MOVE_COUNT = 8
_REGULATORS_PER_JOINT_MOVE = 4
_MAX_GRAM_SIZE = 2**25


@jax.tree_util.register_static
@dataclass(frozen=True)
class AdditiveConfig:
    slab: slabs.SlabFamily
    scans_links: bool
    """Whether slot j belongs to candidate j, and the links are scanned in turn."""
    has_self_term: bool
    move_count: int
    block_size: int


class BasisMoments(NamedTuple):
    """Of one basis, or of all candidates' along a last axis. A free line is the dense function."""

    gram: GroupGram
    slopes: GroupVector
    """Each function's least-squares slope over the regulator's values."""


class GroupData(NamedTuple):
    basis: Float[Array, "function transition"]
    moments: BasisMoments


class AdditiveDesign(NamedTuple):
    config: AdditiveConfig
    groups: GroupData
    """With the candidates along a first axis."""
    moments: BasisMoments
    columns: Float[Array, "transition function*candidate"]
    gram: Float[Array, "candidate function function*candidate"]
    """Of length zero where going through the transitions is cheaper."""
    constant: Float[Array, " transition"]
    """The intercept's column, to which every basis is orthogonal. It is zero in the padding."""
    slab_variance: Float[Array, ""]
    slab_shape: Float[Array, ""]
    intercept_precision: Float[Array, ""]
    noise_prior: NoisePrior
    joint_period: Int[Array, ""]
    """One visit in so many makes the joint move."""


class AdditiveTarget(NamedTuple):
    response: Float[Array, " transition"]
    is_missing: Bool[Array, " transition"] | None
    """None if no target lacks a response."""
    fixed: GroupData
    """The self term, if there is one, and the links forced on: the state's last fixed rows."""
    fixed_present: Bool[Array, " fixed"]
    fixed_shapes: Float[Array, " fixed"]


def scans_links(model: Model) -> bool:
    """Whether so many links may be present that a scan over all beats the slot moves."""
    return isinstance(model.links, FlatPrior)


def choose_joint_period(regulator_count: int) -> int:
    """The joint move lists a few candidates at random, so it pays less the more there are."""
    return max(1, regulator_count // _REGULATORS_PER_JOINT_MOVE)


def uses_gram(model: Model, candidate_count: int, transition_count: int) -> bool:
    function_count = count_functions(model)
    fits = (candidate_count * function_count) ** 2 <= _MAX_GRAM_SIZE
    return fits and transition_count > 2 * function_count and not scans_links(model)


def prepare_data(model: Model, inputs: SamplerInputs) -> Partitioned:
    match model.slab:
        case PenalisedSlab(shape, self_shape, largest):
            family, variance = slabs.PENALISED, 1 / largest
        case NormalSlab(scale):
            family, variance, shape, self_shape = slabs.NORMAL, scale**2, 0, 0
        case GroupLassoSlab():
            family, variance, shape, self_shape = slabs.GROUP_LASSO, 0, 0, 0
    trajectories, candidates, layout, *_ = inputs
    groups = _build_groups(
        trajectories, orthogonal_basis(trajectories, model), family.has_free_line
    )

    genes, forced = np.arange(len(trajectories.genes))[:, None], list_forced_regulators(candidates)
    forced_genes = np.where(forced != EMPTY, candidates.regulators[forced], EMPTY)
    fixed = np.hstack([genes[:, : model.self_term], forced_genes])
    responses = trajectories.responses().T
    is_missing = np.isnan(responses)
    targets = AdditiveTarget(
        response=pad_axis(np.nan_to_num(responses), 1),
        is_missing=pad_axis(is_missing, 1) if is_missing.any() else None,
        fixed=jax.tree.map(lambda leaf: leaf[fixed], groups),
        fixed_present=fixed != EMPTY,
        fixed_shapes=np.where(fixed == genes, self_shape, shape).astype(float),
    )

    groups = jax.tree.map(lambda leaf: pad_axis(leaf[candidates.regulators], 0), groups)
    candidate_count, function_count, _ = groups.basis.shape
    columns = groups.basis.T.reshape(-1, function_count * candidate_count)
    has_gram = not layout.vectorized and uses_gram(model, candidate_count, len(trajectories.steps))
    design = AdditiveDesign(
        config=AdditiveConfig(
            family, scans_links(model), model.self_term, MOVE_COUNT, layout.block_size
        ),
        groups=groups,
        moments=jax.tree.map(np.transpose, groups.moments),
        columns=columns,
        gram=np.tensordot(groups.basis[: candidate_count * has_gram], columns, 1),
        constant=pad_axis(np.sqrt(trajectories.steps), 0),
        slab_variance=np.float64(variance),
        slab_shape=np.float64(shape),
        intercept_precision=np.float64(model.intercept_scale**-2),
        noise_prior=NoisePrior(np.float64(model.noise.shape), np.float64(model.noise.rate)),
        joint_period=np.int32(choose_joint_period(len(candidates.regulators))),
    )
    return assemble_data(model, inputs, targets, design)


def _build_groups(trajectories: Trajectories, basis: Basis, has_free_line: bool) -> GroupData:
    """Every gene's basis and moments, with the genes along a first axis."""
    columns = trajectories.weighted(basis(trajectories.values)).transpose(1, 2, 0)
    squares, slopes = (columns**2).sum(2), compute_mean_slopes(basis, trajectories)
    moments = BasisMoments(GroupGram([], squares), GroupVector([], slopes))
    if has_free_line:
        coupling = (columns[:, 1:] * columns[:, :1]).sum(2)
        gram = GroupGram([[squares[:, 0]]], squares[:, 1:], (coupling,))
        moments = BasisMoments(gram, GroupVector([slopes[:, 0]], slopes[:, 1:]))
    return GroupData(pad_axis(columns, 2), moments)
