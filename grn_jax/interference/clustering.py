"""The tree of similar regulators."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

LOWEST_OMEGA = 0.7
_TIED = 1e-9


class Merges(NamedTuple):
    """The merges with ω > 0.7, in order. Merge m makes the cluster m."""

    omega: NDArray[np.float64]
    size: NDArray[np.int32]
    absorbed_by: NDArray[np.int32]
    """The merge that ends each cluster, or the number of merges."""
    ancestors: NDArray[np.int32]
    """(regulator, depth): its clusters, smallest first, padded with the number of merges."""
    meeting_depth: NDArray[np.int16]
    """(regulator, regulator): the depth at which the first shares a cluster with the second."""

    def levels(self) -> NDArray[np.intp]:
        """How many merges each candidate state has made. Merges of one height go together."""
        last_of_height = np.flatnonzero(np.diff(self.omega, append=-np.inf) < -_TIED)
        return np.concatenate([[0], last_of_height + 1])

    def depth_at(self, level: int) -> NDArray[np.intp]:
        """The depth of each regulator's cluster after ``level`` merges, and -1 if it has none."""
        return np.asarray((self.ancestors < level).sum(1) - 1)


def similarity_tree(expression: NDArray[np.float64]) -> NDArray[np.float64]:
    """Complete linkage on ``1 - |correlation|`` of the columns of (point, regulator)."""
    if expression.shape[1] < 2:
        return np.empty((0, 4))
    distance = np.clip(1 - np.abs(np.corrcoef(expression, rowvar=False)), 0, 1)
    return np.asarray(linkage(squareform(distance, checks=False), method="complete"))


def cluster_regulators(expression: NDArray[np.float64]) -> Merges:
    regulators = expression.shape[1]
    tree = similarity_tree(expression)
    tree = tree[1 - tree[:, 2] > LOWEST_OMEGA]

    count = len(tree)
    members = [[regulator] for regulator in range(regulators)]
    absorbed_by = np.full(regulators + count, count, np.int32)
    depth = np.zeros(regulators, np.int16)
    meeting_depth = np.full((regulators, regulators), regulators, np.int16)
    for merge, (left, right) in enumerate(tree[:, :2].astype(int)):
        for side, other in (members[left], members[right]), (members[right], members[left]):
            meeting_depth[np.ix_(side, other)] = depth[side, None]
        members.append(members[left] + members[right])
        depth[members[-1]] += 1
        absorbed_by[[left, right]] = merge

    depths = max(int(depth.max()), 1)
    following = np.append(absorbed_by[regulators:], np.int32(count))
    ancestors = [absorbed_by[:regulators]]
    while len(ancestors) < depths:
        ancestors.append(following[ancestors[-1]])
    return Merges(
        omega=1 - tree[:, 2],
        size=tree[:, 3].astype(np.int32),
        absorbed_by=absorbed_by[regulators:],
        ancestors=np.stack(ancestors, axis=1),
        meeting_depth=np.minimum(meeting_depth, depths),
    )
