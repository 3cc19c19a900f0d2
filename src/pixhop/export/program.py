"""A model as pieces of C. The exporter writes them out, and `footprint` adds them up."""

import textwrap
from functools import cached_property
from itertools import groupby
from math import prod

import numpy as np

from pixhop.export import preparation
from pixhop.export.filters import interleaved
from pixhop.export.kinds import STAGES, head_exporter
from pixhop.export.pieces import Field, Piece, Placement, Table, instructions, joined, require_order
from pixhop.model import extraction
from pixhop.model.model import Model


class Program:
    """`piece` does all the work, from the frame to the answer."""

    def __init__(self, model: Model) -> None:
        self.model, self.head = model, head_exporter(model)
        assert model.preparation
        self.preparation, self.interface = model.preparation, self.head.interface()
        self.notice = weights_notice(model)
        features = Field(np.uint8 if model.integer else np.float32, model.n_features)
        common = Piece(runtime={"stages.h": 0}, kept={"features": features})
        self.piece = joined([common, preparation.in_c(model.preparation), *self._stages(), self.head.in_c()])

    @cached_property
    def tables(self) -> dict[str, Table]:
        tables = self.piece.tables
        return {name: np.asarray(each, self.index_type) if _is_index(each) else each for name, each in tables.items()}

    @cached_property
    def avx2_tables(self) -> dict[str, Table]:
        """These take the place of the tables of the same names."""
        return {name: interleaved(np.asarray(self.piece.tables[name])) for name in self.piece.multiplied}

    @cached_property
    def index_type(self) -> type[np.uint16 | np.uint32]:
        largest = [self.piece.largest_index, *map(np.max, filter(_is_index, self.piece.tables.values()))]
        return np.uint16 if max(largest) < 1 << 16 else np.uint32

    def sources(self, name: str) -> list[str]:
        """The files to compile."""
        return [f"{name}.c", *(f"{name}_{file}" for file in self.piece.runtime if file.endswith(".c")), "selftest.c"]

    @property
    def work_bytes(self) -> int:
        scratch = max(map(_bytes, self.piece.scratch.values()), default=0)
        picture = Field(np.uint8, prod(self.preparation.shape))
        return scratch + _bytes(self.piece.kept) + _bytes(self.interface.results) + picture.bytes

    def _stages(self) -> list[Piece]:
        stages, shape = self.model.stages, self.preparation.shape
        if not stages:
            scaling = f"model_scale_pixels(work->picture, {prod(shape)}, work->features);"
            return [Piece(statements=[scaling], code_bytes=56, instructions=instructions((prod(shape), 165, 7)))]
        specs, counts = extraction.specs(stages, shape), extraction.feature_counts(stages, shape)
        runs = [list(run) for _, run in groupby(stages, type)]
        require_order(len(runs) == len(set(map(type, stages))))
        pieces, start = [], 0
        for run in runs:
            stop = start + len(run)
            placement = Placement(specs[: stop + 1], sum(counts[:start]), stop == len(stages))
            pieces.append(STAGES[type(run[0])].in_c(run, placement))
            start = stop
        return pieces


def weights_notice(model: Model) -> str | None:
    """The credit that pretrained weights ask for."""
    origin = model.settings.get("weights")
    text = f"This model holds weights from {origin}. pixhop changed them: it kept a part, and rounded it to integers."
    return textwrap.fill(text, 114, break_on_hyphens=False) if origin else None


def _bytes(fields: dict[str, Field]) -> int:
    return sum(field.bytes for field in fields.values())


def _is_index(table: Table) -> bool:
    return isinstance(table, np.ndarray) and table.dtype == np.int64
