"""The classifier in floating point: affine maps and trees, in one round or two."""

from typing import Any

import numpy as np

from pixhop.arrays import Array
from pixhop.errors import require
from pixhop.export import weighted
from pixhop.export.graph import ML_DOMAIN, Graph
from pixhop.export.heads.base import Answers, within
from pixhop.export.heads.classifier import UNKNOWN, ClassifierExporter
from pixhop.export.heads.novelty import plausible_distances
from pixhop.export.heads.rounding import is_rounding, probability_bounds
from pixhop.export.pieces import Field, Piece, Table, braced, instructions, real
from pixhop.model.affine import Affine
from pixhop.model.heads.cascade import Cascade, Round, logarithms
from pixhop.model.heads.classifier import LEAST_PROBABILITY, OperatingPoint
from pixhop.model.trees import Trees

_TIE = 1e-5  # between logarithms of probabilities


class CascadeExporter(ClassifierExporter[Cascade]):
    def scores_in_c(self) -> Piece:
        rounds = {f"round{number}": each for number, each in enumerate(self.head.rounds, 1)}
        affines = [affine for each in self.head.rounds for affine in each.affines]
        forests = [each.trees for each in self.head.rounds if each.trees and each.trees.roots.size]
        needed = [("affine.c", 210, affines), ("trees.c", 112, forests), ("entropy.c", 84, len(rounds) == 2)]
        tables: dict[str, Table] = {}
        definitions = [text for name, each in rounds.items() for text in self._round_in_c(name, each, tables)]
        statements = ["work->guess = round1(work);"]
        if len(rounds) == 2:
            gate = real(min(self.head.gate, self.classes))  # no entropy is larger, and infinity has no literal
            statements += [
                f"if (model_entropy(work->probabilities, MODEL_CLASSES) > {gate})",
                "    work->guess = round2(work);",
            ]
        generated = max((each.affines[-1].outputs for each in self.head.rounds if each.affines), default=0)
        return Piece(
            runtime={file: size for file, size, used in needed if used},
            tables=tables,
            definitions=definitions,
            statements=statements,
            scratch={
                name: {f"lnt{at}": Field(np.float32, affine.outputs) for at, affine in enumerate(each.affines[:-1], 1)}
                for name, each in rounds.items()
                if each.affines[1:]
            },
            kept={"features": Field(np.float32, self.width + generated)},  # trees read both as one table
            code_bytes=48 * len(rounds) + 56 * len(affines) + 44 * len(forests),
            instructions=instructions(
                (sum(affine.weights.size for affine in affines), 227, 8.4),
                (sum(len(affine.weights) for affine in affines), 30, 18),
                (sum(trees.cost("", self.classes).macs for trees in forests), 72, 17),
                (self.classes * len(rounds), 2400, 110),
            ),
        )

    def is_within_margin(self, point: OperatingPoint) -> str:
        odds = real(np.exp(min(point.margin, 1 - np.log(LEAST_PROBABILITY))))
        own = f"model_larger(work->probabilities[{point.label}], {real(LEAST_PROBABILITY)})"
        return f"work->probabilities[work->guess] <= {odds} * {own}"

    def _round_in_c(self, name: str, decision: Round, tables: dict[str, Table]) -> list[str]:
        """Its definitions. Its tables go into `tables`."""
        definitions, body, given, generated = [], [], "work->features", f"work->features + {self.width}"
        for number, affine in enumerate(decision.affines, 1):
            own = f"{name}_lnt{number}"
            made = generated if number == len(decision.affines) else f"work->scratch.{name}.lnt{number}"
            tables |= weighted.tables_of(affine, own, affine.weights, affine.columns)
            definitions.append(
                f"static const model_affine {own} = {{{weighted.described(affine, own, affine.columns)}}};"
            )
            body.append(f"model_run_affine(&{own}, {given}, {made});")
            given = made
        copy, source = ("memcpy", generated) if decision.linear else ("memset", 0)
        body.append(f"{copy}(work->probabilities, {source}, sizeof work->probabilities);")
        if (trees := decision.trees) and trees.roots.size:
            forest = {f"{name}_{kind}": table for kind, table in _tree_tables(trees).items()}
            tables |= forest
            definitions.append(f"static const model_trees {name}_forest = {braced(*forest, trees.roots.size)};")
            body.append(f"model_add_trees(&{name}_forest, work->features, work->probabilities);")
        body.append(f"return model_softmax(work->probabilities, MODEL_CLASSES, {real(decision.inverse_temperature)});")
        return [*definitions, f"static int {name}(model_work *work)\n{{\n    " + "\n    ".join(body) + "\n}"]

    def scores_in_onnx(self, graph: Graph, features: str) -> tuple[str, str]:
        answers = [_round(graph, decision, features, self.classes) for decision in self.head.rounds]
        if len(answers) == 2:
            # A graph has no cheap way to leave rows out, so every picture goes through both rounds.
            terms = graph("Mul", answers[0], graph("Log", graph("Max", answers[0], LEAST_PROBABILITY)))
            hard = graph("Greater", graph("Neg", graph("ReduceSum", terms, [1])), float(self.head.gate))
            answers = [graph("Where", hard, answers[1], answers[0])]
        return answers[0], graph("Log", graph("Max", answers[0], LEAST_PROBABILITY))

    def mismatched(self, features: Array, given: Answers) -> Array:
        """Rounding at a threshold or a tie may explain other answers."""
        wrong = super().mismatched(features, given)
        for row in np.flatnonzero(wrong):
            wrong[row] = not self._is_plausible(features[row], {name: each[row] for name, each in given.items()})
        return wrong

    def _is_plausible(self, features: Array, given: Answers) -> bool:
        guess, novelty = given["guess"], self.head.novelty
        if not 0 <= guess < self.classes or (
            novelty and given["distance"] not in plausible_distances(novelty, features)
        ):
            return False
        label = UNKNOWN if novelty and given["distance"] > novelty.limits[guess] else guess
        nudged = logarithms(given["probabilities"]) + _TIE * (np.arange(self.classes) == guess)
        follows = given["label"] == label and self.head.guesses(nudged[None])[0] == guess
        return bool(follows and is_rounding(self.head, features, given["probabilities"]))

    def conditions(self, features: Array) -> list[str]:
        best = int(self.head(features).argmax())
        least, most = np.array(probability_bounds(self.head, features[0]))[:, :, best].T
        expected = f"work->probabilities[{best}]"
        conditions = ["label != -1", within(expected, min(least), max(most))]
        if not self.head.operating_point:
            conditions.append(f"work->probabilities[work->guess] >= {expected}")
        if self.head.novelty:
            distances = plausible_distances(self.head.novelty, features[0])
            conditions.append(f"work->distance >= {distances.min()} && work->distance <= {distances.max()}")
        return conditions


def _tree_tables(trees: Trees) -> dict[str, Array]:
    # From each node to its left child, or zero at a leaf. Unlike node numbers, these stay small in a large forest.
    steps = np.where(trees.columns >= 0, trees.lefts - np.arange(len(trees.lefts)), 0)
    indices = {"votes": trees.votes, "columns": trees.columns.clip(0), "steps": steps}
    wide = {kind: table.astype(np.int64) for kind, table in indices.items()}
    return {"roots": trees.roots.astype(np.uint32), **wide, "values": trees.values}


def _round(graph: Graph, decision: Round, features: str, classes: int) -> str:
    generated, parts = features, []
    for affine in decision.affines:
        generated = _affine(graph, affine, generated)
    if decision.linear:
        parts.append(graph("Slice", generated, [0], [classes], [1]))
    if decision.trees and decision.trees.roots.size:
        table = graph("Concat", features, generated, axis=1) if decision.affines else features
        parts.append(_forest(graph, decision.trees, table, classes))
    if not parts:
        parts.append(graph("Mul", graph("Slice", features, [0], [1], [1]), np.zeros(classes, np.float32)))
    return graph("Softmax", graph("Mul", graph("Sum", *parts), float(decision.inverse_temperature)), axis=1)


def _affine(graph: Graph, affine: Affine, table: str) -> str:
    if affine.columns is not None:
        table = graph("Gather", table, affine.columns, axis=1)
    return weighted.rectified(
        graph, affine, graph("Gemm", table, weighted.onnx_weights(graph, affine, (1, 0)), affine.bias, transB=1)
    )


def _forest(graph: Graph, trees: Trees, table: str, classes: int) -> str:
    owners, nodes = _members(trees)
    numbers, leaf = nodes - trees.roots[owners], trees.columns[nodes] < 0
    lefts = trees.lefts[nodes] - trees.roots[owners]
    attributes = {
        "nodes_treeids": owners,
        "nodes_nodeids": numbers,
        "nodes_modes": np.where(leaf, "LEAF", "BRANCH_LT"),
        "nodes_featureids": trees.columns[nodes].clip(0),
        "nodes_values": trees.values[nodes],
        "nodes_truenodeids": np.where(leaf, 0, lefts),
        "nodes_falsenodeids": np.where(leaf, 0, lefts + 1),
        "target_treeids": owners[leaf],
        "target_nodeids": numbers[leaf],
        "target_ids": trees.votes[owners[leaf]],
        "target_weights": trees.values[nodes[leaf]],
    }
    lists: dict[str, Any] = {key: values.tolist() for key, values in attributes.items()}
    return graph("TreeEnsembleRegressor", table, domain=ML_DOMAIN, n_targets=classes, **lists)


def _members(trees: Trees) -> tuple[Array, Array]:
    """The number of each node's tree and the node, tree by tree and from the root on."""
    levels: list[tuple[Array, Array]] = [(np.arange(len(trees.roots)), trees.roots)]
    count = 0
    while len(levels[-1][1]):
        owners, nodes = levels[-1]
        count += len(nodes)
        require(count <= len(trees.values), "this model's trees share nodes, which ONNX cannot express")
        forks = trees.columns[nodes] >= 0
        levels.append((owners[forks].repeat(2), (trees.lefts[nodes[forks], None] + [0, 1]).ravel()))
    owners, nodes = map(np.concatenate, zip(*levels, strict=True))
    order = np.lexsort((nodes, owners))
    return owners[order], nodes[order]
