"""Choosing the pictures most worth naming, and spreading their names through the graph."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from pixhop.arrays import Floats, Integers
from pixhop.cluster.space import fit_space, points_in
from pixhop.cluster.spectral import Cut, cut
from pixhop.errors import require
from pixhop.inference import Inputs
from pixhop.reduce.graph import Graph, group_means
from pixhop.reduce.neighbours import nearest

DOUBTFUL = 0.6  # a confidence below this

_STEPS = 10


class Spread(NamedTuple):
    labels: Integers
    confidences: Floats


@dataclass(frozen=True, eq=False)
class Atlas:
    """What is known of a heap of pictures before any has a name."""

    graph: Graph
    cut: Cut

    @classmethod
    def of(cls, inputs: Inputs, ask: int, seed: int) -> Self:
        """If there are fewer different pictures than `ask`, it asks about each."""
        require(len(inputs) > 1, "there is only one picture, so there is nothing to spread its name to")
        graph = Graph.of(points_in(fit_space(inputs, seed), inputs))
        return cls(graph, cut(graph, min(ask, len(graph)), seed))

    def worth_naming(self) -> Integers:
        """The row in the middle of each part, with similar ones next to each other."""
        parts, points = self.cut.parts, self.graph.points
        distances = np.linalg.norm(points - group_means(points, parts)[parts], axis=1)
        order = np.lexsort((distances, parts))
        return self._in_order(order[np.unique(parts[order], return_index=True)[1]])

    def spread(self, rows: Integers, labels: Integers) -> Spread:
        """Every row's label from those of a few. Its confidence is that label's share of the votes that reach it."""
        graph, (_, zones, places) = self.graph, self.cut
        named = graph.point_of[rows]
        first = labels[nearest(graph.points[named], graph.points, 1)[0][:, 0]]
        for zone in np.unique(zones[named]):
            inside, own = zones == zone, zones[named] == zone
            first[inside] = labels[own][nearest(places[named[own]], places[inside], 1)[0][:, 0]]

        choices = np.eye(labels.max() + 1, dtype=np.float32)
        votes = choices[first]
        for _ in range(_STEPS):
            votes = graph.walk @ votes
            votes[named] = choices[labels]
        # In a piece of the graph that holds no name, the votes only echo a guess.
        confidences = votes.max(axis=1).clip(0, 1) * np.isin(graph.pieces, graph.pieces[named])
        spread = Spread(votes.argmax(axis=1)[graph.point_of], confidences[graph.point_of])
        spread.labels[rows] = labels  # even where two copies of one picture were named differently
        return spread

    def doubtful(self, spread: Spread, count: int) -> Integers:
        """Up to `count` of the least sure rows, of which no two are neighbours."""
        links, covered, points = self.graph.links, np.zeros(len(self.graph), bool), list[int]()
        unsure = np.flatnonzero(spread.confidences < DOUBTFUL)
        for point in self.graph.point_of[unsure[np.argsort(spread.confidences[unsure], kind="stable")]]:
            if len(points) < count and not covered[point]:
                points.append(point)
                covered[point] = covered[links.indices[links.indptr[point] : links.indptr[point + 1]]] = True
        return self._in_order(np.array(points, np.intp))

    def neighbours(self, rows: Integers, count: int) -> Integers:
        return self.graph.row_of[self.graph.neighbours[self.graph.point_of[rows], :count]]

    def _in_order(self, points: Integers) -> Integers:
        if len(points) > 2:
            points = points[leaves_list(linkage(self.cut.places[points], "average"))]
        return self.graph.row_of[points]
