"""Choosing the pictures most worth naming, and spreading their names through the graph."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from pixhop.arrays import Array, Floats, Integers
from pixhop.cluster.space import fit_space
from pixhop.cluster.spectral import Cut, cut
from pixhop.errors import require
from pixhop.inference import Inputs
from pixhop.options import Pretrained
from pixhop.reduce.graph import Graph, group_means
from pixhop.reduce.neighbours import nearest

DOUBTFUL = 0.6  # a confidence below this
NO_LABEL = -1

_STEPS = 10  # of voting among neighbours
_NARROW = 64  # columns; on wider points a linear fit adds two points of accuracy, and on hop features it costs some
_PENALTY = 0.1  # of the ridge regression, as a share of a column's mean variance


class Spread(NamedTuple):
    guesses: Integers  # each row's likeliest label, even where no name reaches
    confidences: Floats  # 0 where no name reaches

    @property
    def labels(self) -> Integers:
        return np.where(self.confidences > 0, self.guesses, NO_LABEL)


@dataclass(frozen=True, eq=False)
class Atlas:
    """The pictures' neighbour graph and its parts, which is all that is known before any picture has a name."""

    graph: Graph
    cut: Cut

    @classmethod
    def of(cls, inputs: Inputs, ask: int, seed: int, pretrained: Pretrained = False) -> Self:
        """If there are fewer different pictures than `ask`, it asks about each."""
        require(len(inputs) > 1, "there is only one picture, so there is nothing to spread its name to")
        graph = Graph.of(fit_space(inputs, seed, pretrained)[1])
        return cls(graph, cut(graph, min(ask, len(graph)), seed))

    def worth_naming(self) -> Integers:
        """The row in the middle of each part, with similar ones next to each other."""
        return self._in_order(self._representatives)

    def spread(self, rows: Integers, labels: Integers) -> Spread:
        """Every row's label from those of a few. Its confidence is that label's share of the votes that reach it."""
        graph, named = self.graph, self.graph.point_of[rows]
        choices = np.eye(labels.max() + 1, dtype=np.float32)
        votes = self._propagated(choices[labels[self._nearest(named)]], named, choices[labels])
        guesses = votes.argmax(axis=1)
        if graph.points.shape[1] > _NARROW:
            guesses = (votes + _linear_fit(graph.points, choices[guesses])).argmax(axis=1)
        guesses[named] = labels

        # A part without a name may hold a class without one, so it votes against every label.
        reached = self._reached(named)
        trust = self._propagated(reached.astype(np.float32), named, 1) * reached
        confidences = (votes[np.arange(len(graph)), guesses] * trust).clip(0, 1)
        spread = Spread(guesses[graph.point_of], confidences[graph.point_of])
        spread.guesses[rows], spread.confidences[rows] = labels, 1  # even where copies were named differently
        return spread

    def doubtful(self, spread: Spread, count: int) -> Integers:
        """Up to `count` rows to name next: one for each part without a label, then unsure rows that lie apart."""
        links, confidences = self.graph.links, spread.confidences[self.graph.row_of]
        points = self._representatives[confidences[self._representatives] == 0][:count].tolist()
        covered = np.zeros(len(self.graph), bool)
        covered[points] = covered[links[points].indices] = True
        # The other points without a label come last, as their representative's name may settle them.
        order = np.lexsort((confidences, confidences == 0))
        for point in order[confidences[order] < DOUBTFUL]:
            if len(points) < count and not covered[point]:
                points.append(point)
                covered[links.indices[links.indptr[point] : links.indptr[point + 1]]] = True
        return self._in_order(np.array(points, np.intp))

    def neighbours(self, rows: Integers, count: int) -> Integers:
        return self.graph.row_of[self.graph.neighbours[self.graph.point_of[rows], :count]]

    @cached_property
    def _representatives(self) -> Integers:
        """The point nearest to each part's mean."""
        parts, points = self.cut.parts, self.graph.points
        distances = np.linalg.norm(points - group_means(points, parts)[parts], axis=1)
        order = np.lexsort((distances, parts))
        return order[np.unique(parts[order], return_index=True)[1]]

    def _nearest(self, seeds: Integers) -> Integers:
        """For each point, which of these points is nearest: in the graph's eigenvectors, if its zone holds any."""
        points, (_, zones, places) = self.graph.points, self.cut
        found = nearest(points[seeds], points, 1)[0][:, 0]
        for zone in np.unique(zones[seeds]):
            inside, own = zones == zone, np.flatnonzero(zones[seeds] == zone)
            found[inside] = own[nearest(places[seeds[own]], places[inside], 1)[0][:, 0]]
        return found

    def _reached(self, named: Integers) -> Array:
        """Which points the names speak for.

        A named representative speaks for its whole part. Another named point speaks only for what is nearer to a name
        than to an unnamed representative, as it may be a stray among pictures of another class.
        """
        parts, components, has_name = self.cut.parts, self.graph.components, np.isin(self._representatives, named)
        near_a_name = self._nearest(np.r_[named, self._representatives[~has_name]]) < len(named)
        reached = has_name[parts] | (np.isin(parts, parts[named]) & near_a_name)
        reached[named] = True
        return reached & np.isin(components, components[named])

    def _propagated(self, votes: Floats, named: Integers, given: Floats | float) -> Floats:
        """Label propagation (Zhu and Ghahramani, 2002): points take their neighbours' mean, and named ones stay."""
        for _ in range(_STEPS):
            votes = self.graph.walk @ votes
            votes[named] = given
        return votes

    def _in_order(self, points: Integers) -> Integers:
        if len(points) > 2:
            points = points[leaves_list(linkage(self.cut.places[points], "average"))]
        return self.graph.row_of[points]


def _linear_fit(points: Floats, targets: Floats) -> Floats:
    """What a ridge regression makes of the targets. In many dimensions, it is steadier than a few neighbours."""
    centred = points - points.mean(axis=0)
    scatter = (centred.T @ centred).astype(np.float64)
    penalty = _PENALTY * scatter.diagonal().mean() or 1
    weights = np.linalg.solve(scatter + penalty * np.eye(len(scatter)), centred.T @ targets)
    return targets.mean(axis=0) + centred @ weights.astype(np.float32)
