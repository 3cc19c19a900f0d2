"""Hops in integers, which runtime/layers.c runs as one pipeline of rows. A layer is a map and the hop that makes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from pixhop.arrays import Array, Shape
from pixhop.export.filters import filter_words
from pixhop.export.graph import Graph
from pixhop.export.pieces import Field, Piece, Placement, Table, Term, braced, instructions, require_order, rounded_up
from pixhop.export.stages.cells import cell_sums
from pixhop.export.stages.schedule import Rows, schedule
from pixhop.kernels.integer import LARGEST, LARGEST_SQUARE
from pixhop.model.parts import Spec
from pixhop.model.stages.integer_hop import IntegerHop

TILE = 4  # windows that share each load of the weights
CHUNK = 32  # filters whose sums are held at a time
_M0_CODE = 360  # more bytes that the whole runtime takes on a Cortex-M0+, for which a budget has to hold too


@dataclass(frozen=True)
class _Map:
    shape: Shape
    margin: int = 0  # the padding that the next hop asks for
    fill: int = 0

    @property
    def pitch(self) -> int:
        """Bytes from one row to the next."""
        return rounded_up((self.shape[1] + 2 * self.margin) * self.shape[2], 4)


@dataclass(frozen=True)
class _Convolution:
    hop: IntegerHop
    input: _Map
    output: _Map
    in_mirrored_model: bool

    @property
    def taps(self) -> int:
        return prod(self.hop.weights.shape[:3])

    @property
    def groups(self) -> int:
        """Of four taps, which fill a word."""
        return -(-self.taps // 4)

    @property
    def in_words(self) -> bool:
        """Whether each group's taps lie side by side in one aligned word of the input."""
        return self.hop.weights.shape[2] % 4 == 0

    @cached_property
    def band(self) -> int:
        """Rows at a time. More of them fill the last tile better, and each has to save 3% to be worth its RAM."""
        return min(range(1, 5), key=lambda band: self._tiles(band) * (1 + 0.03 * band))

    @property
    def tiles(self) -> int:
        return self._tiles(self.band)

    def _tiles(self, band: int) -> int:
        rows, windows = self.output.shape[0], self.output.shape[1] * self.hop.pool**2
        return rows // band * -(-band * windows // TILE) + -(-(rows % band) * windows // TILE)

    @cached_property
    def passes(self) -> int:
        """Two where only half of the filters are stored, because the others are those run over mirrored windows."""
        hop, (inputs, outputs) = self.hop, self.hop.weights.shape[2:]
        # Gathering each tile twice has to cost under 50 instructions for each byte that it saves.
        if not self.in_mirrored_model or inputs % 8 or outputs % 2 or self.tiles > 4 * outputs:
            return 1
        first, second = np.split(hop.weights, 2, axis=3)
        pairs = [(np.roll(first[:, ::-1], inputs // 2, axis=2), second), np.split(hop.bias, 2), np.split(hop.shifts, 2)]
        return 2 if all(np.array_equal(one, other) for one, other in pairs) else 1

    def tables(self) -> dict[str, Array | None]:
        hop, stored = self.hop, self.hop.outputs // self.passes
        words = filter_words(hop.weights.reshape(self.taps, -1).T[:stored], hop.bias[:stored])
        return {"filters": words, "shifts": hop.shifts[:stored], "taps": self._offsets(), "skip": hop.skip_weights}

    def _offsets(self) -> Array:
        """From a window's corner to each tap, or to each group of them, for each pass."""
        steps = np.arange(self.hop.window, dtype=np.int64)
        places = steps[:, None, None] * self.input.pitch + steps[:, None] * self.input.shape[2]
        offsets = places + np.arange(0, self.hop.weights.shape[2], 4 if self.in_words else 1)
        if self.passes == 2:
            return np.append(offsets, np.roll(offsets[:, ::-1], offsets.shape[2] // 2, axis=2))
        return np.append(offsets, np.zeros(0 if self.in_words else -self.taps % 4, np.int64))

    def rows(self, last: bool) -> Rows:
        hop, (count, _, _) = self.hop, self.output.shape
        advance, span = hop.stride * hop.pool, hop.window + (hop.pool - 1) * hop.stride
        return Rows(count, self.output.margin, last or bool(hop.cells), self.band, advance, span, hop.skip)

    def terms(self) -> list[Term]:
        """Its instructions, as counted in the compiled loops."""
        hop, tiles = self.hop, self.tiles
        sums, gathers = tiles * hop.outputs, tiles * self.passes
        chunks = gathers * -(-hop.outputs // self.passes // CHUNK)
        terms: list[Term] = [
            (tiles, 40, 25) if hop.pool == 2 else (tiles, 130, 90),
            (chunks, 110, 70),
            (sums * bool(hop.skip), 60, 40),
        ]
        terms.append((sums, 52, 30) if hop.pool == 2 else (sums, 55, 22))
        if hop.depthwise:
            terms += [(sums, 35, 20), (sums * self.taps, 31, 14)]
        else:
            terms += [(sums, 33, 12), (sums * self.groups, 35, 13.5), (chunks * self.groups, 40, 0), (gathers, 30, 20)]
            terms.append((gathers * self.groups, 50, 23) if self.in_words else (gathers * self.groups, 110, 42))
        if hop.cells:
            rows, columns, _ = self.output.shape
            # A line that two cells share is added to both.
            lines = [side + cells - np.gcd(side, cells) for side, cells in zip((rows, columns), hop.cells, strict=True)]
            values = int(prod(lines)) * hop.outputs
            terms += [(values, 8, 6), (prod(lines), 30, 20), (hop.n_features(Spec(self.output.shape)), 110, 25)]
        return terms


def in_c(hops: Sequence[IntegerHop], placement: Placement) -> Piece:
    """If another stage follows, it defines `model_take_row`, which is given each row of the last map."""
    require_order(len(placement.specs) == len(hops) + 2 and len(hops) < 256)
    maps = [_Map(spec.shape, hop.pad, hop.fill) for spec, hop in zip(placement.specs[1:], hops, strict=False)]
    maps.append(_Map(placement.specs[-1].shape))
    mirrored = any(hop.mirrored for hop in hops)  # or weights of zeros would seem to be
    convolutions = [_Convolution(hop, maps[at], maps[at + 1], mirrored) for at, hop in enumerate(hops)]
    rows = Rows(maps[0].shape[0], maps[0].margin), *(each.rows(each.hop is hops[-1]) for each in convolutions)
    steps, held = schedule(rows)

    starts = np.cumsum([0, *(each.pitch * count // 4 for each, count in zip(maps, held, strict=True))]).tolist()
    stored = [
        (*each.shape, each.pitch, start, stop - start, each.margin, each.fill)
        for each, start, stop in zip(maps, starts, starts[1:], strict=False)
    ]
    tables: dict[str, Table] = {}
    layers, features, totals = [braced(braced(*stored[0]), *["NULL"] * 4, *[0] * 12)], placement.first_feature, 0
    for number, each in enumerate(convolutions, 1):
        hop, own = each.hop, {f"hop{number}_{kind}": table for kind, table in each.tables().items()}
        tables |= {name: table for name, table in own.items() if table is not None}
        names = [name if name in tables else "NULL" for name in own]
        cells = *(hop.cells or (0, 0)), features, totals
        form = hop.pool == 2, each.passes, each.in_words, hop.depthwise, hop.skip, hop.mirrored
        layers.append(braced(braced(*stored[number]), *names, each.taps, hop.stride, *cells, *form))
        features += hop.n_features(placement.specs[number + 1])
        totals += hop.n_features(placement.specs[number + 1]) // (hop.cells or (1,))[0]
    tables["steps"] = np.array(steps, np.uint8)

    groups = max([each.groups for each in convolutions if not each.hop.depthwise], default=1)
    lines = {"lines": Field(np.uint32, starts[-1])}
    scratch = {
        "tile": Field(np.uint32, 2 * TILE * groups),
        "sums": Field(np.int32, TILE * CHUNK),
        "totals": Field(np.uint32, max(totals, 1)),
        "made": Field(np.int32, len(maps)),
        "tops": Field(np.int32, len(maps)),
    }
    depthwise, skips = any(hop.depthwise for hop in hops), any(hop.skip for hop in hops)
    largest = max(starts[-1], features, *(each.pitch for each in maps), *(each.taps for each in convolutions))
    moved = sum((held[at] - count) * maps[at].pitch // 4 for at, dropped, count in steps if dropped)
    terms = [
        (len(steps), 200, 150),
        (moved + starts[-1], 5, 4),
        *(term for each in convolutions for term in each.terms()),
    ]
    return Piece(
        runtime={
            "layers.c": 1170 + 60 * skips,
            "convolve.c": 1180 + 220 * depthwise + 180 * skips,
            "multiply.h": _M0_CODE,
            "avx2.h": 0,
        },
        tables=tables,
        multiplied=[f"hop{number}_filters" for number, hop in enumerate(hops, 1) if not hop.depthwise],
        definitions=["static const model_layer layers[] = {\n" + "".join(f"    {each},\n" for each in layers) + "};"],
        statements=[f"model_run_layers(layers, {len(layers)}, steps, {len(steps)}, work);"],
        constants={
            "MODEL_CHUNK": CHUNK,
            "MODEL_HAS_DEPTHWISE": depthwise,
            "MODEL_HAS_SKIPS": skips,
            "MODEL_IS_FOLLOWED": not placement.last,
        },
        scratch={"layers": scratch},
        kept=lines,
        largest_index=largest,
        code_bytes=32 + (52 if largest < 1 << 16 else 80) * len(layers),
        stack_bytes=440,
        instructions=instructions(*terms),
    )


def in_onnx(graph: Graph, hop: IntegerHop, earlier: Sequence[str], output: Spec) -> tuple[str, str | None]:
    """In float32, which is exact because a model's sums are proved to be whole numbers below 2 ** 24."""
    maps, pad = earlier[-1], hop.pad
    if pad and hop.fill:
        maps, pad = graph("Pad", maps, [0, 0, pad, pad] * 2, float(hop.fill)), 0
    sums = graph(
        "Conv", maps, graph.cast(hop.weights.transpose(3, 2, 0, 1)), hop.bias.astype(np.float32),
        kernel_shape=[hop.window] * 2, pads=[pad] * 4, strides=[hop.stride] * 2,
        group=hop.outputs if hop.depthwise else 1,
    )  # fmt: skip
    if hop.skip_weights is not None:
        sums = graph("Add", sums, graph("Mul", earlier[-hop.skip], hop.skip_weights.astype(np.float32)[:, None, None]))
    shifts = hop.shifts.astype(int)[:, None, None]
    if hop.pool == 2:
        means = graph("AveragePool", graph("Relu", sums), kernel_shape=[2, 2], strides=[2, 2])
        squares = graph.shifted(means, shifts - 2)  # the sum of four is four times their mean
        maps = graph.isqrt(graph("Clip", squares, 0.0, float(LARGEST_SQUARE)))
    else:
        maps = graph("Clip", graph.shifted(sums, shifts), 0.0, float(LARGEST))
    return maps, _features(graph, hop, maps, output.shape)


def _features(graph: Graph, hop: IntegerHop, maps: str, shape: Shape) -> str | None:
    if not hop.cells:
        return None
    if hop.mirrored:
        half = hop.outputs // 2
        mirror_images = graph(
            "Gather", graph("Slice", maps, [half], [2 * half], [1]), np.arange(shape[1])[::-1], axis=3
        )
        maps = graph("Add", graph("Slice", maps, [0], [half], [1]), mirror_images)
    sums, areas = cell_sums(graph, maps, hop.cells, shape)
    means = graph("Div", graph.cast(graph("Mul", sums, 128.0), np.int32), areas.astype(np.int32) * (1 + hop.mirrored))
    return graph("Flatten", graph.isqrt(graph.cast(means)))
