"""What a model takes as C on a chip, known without compiling it.

Tables and the work buffer are counted exactly. Code, stack and instructions follow what GCC makes of the runtime at
-Os, which tests/export/test_cortex.py holds against the real figures.
"""

from dataclasses import dataclass

from pixhop.export.pieces import Table, rounded_up
from pixhop.export.program import Program
from pixhop.model.model import Model

_UNCOUNTED = 1.005  # a preset's model takes up to this much more on the M4 than its loops add up to


@dataclass(frozen=True)
class Footprint:
    flash_bytes: int  # code and constants on a Cortex-M4, without the self-test, the example and the C library
    ram_bytes: int  # the work buffer and the stack
    m0_instructions: int  # for a frame at the working size, on a Cortex-M0+
    m4_instructions: int


def footprint(model: Model) -> Footprint:
    program = Program(model)
    piece = program.piece
    return Footprint(
        flash_bytes=sum(piece.runtime.values()) + piece.code_bytes + sum(map(_bytes, program.tables.values())),
        ram_bytes=program.work_bytes + piece.stack_bytes,
        m0_instructions=round(piece.instructions.m0),
        m4_instructions=round(_UNCOUNTED * piece.instructions.m4),
    )


def _bytes(table: Table) -> int:
    if isinstance(table, list):
        return sum(4 + len(text) + 1 for text in table)
    return rounded_up(table.nbytes, 4)
