"""The order in which a pipeline of hops makes its rows, so that it holds as few of them as it can."""

from functools import lru_cache
from typing import NamedTuple

_MOST_ROWS = 255  # of one step, whose numbers are bytes


class Rows(NamedTuple):
    """How the rows of one map come from those of the map before it. The first map comes from the picture."""

    height: int
    margin: int  # rows of padding above and below, for the hop that reads it
    whole: bool = False  # every row has to be made, even one that no hop reads
    band: int = 0  # rows that are made at a time; 0 for as many as are asked for
    advance: int = 0  # rows of input from one row to the next
    span: int = 0  # rows of input that one row reads
    skip: int = 0  # it also reads the same row of the map this many places back


class Schedule(NamedTuple):
    # The map, how many rows it drops from its top, and how many it then makes. To make none is to add padding.
    steps: tuple[tuple[int, int, int], ...]
    held: tuple[int, ...]  # the most rows that each map ever holds


@lru_cache(maxsize=1024)  # a search under a budget tries many widths of few geometries
def schedule(maps: tuple[Rows, ...]) -> Schedule:
    """Each row is made only once a later one needs it. Rows are numbered from the top of the padding."""
    steps, made, tops = [], [0] * len(maps), [0] * len(maps)
    stops, held = [each.margin for each in maps], [each.margin for each in maps]

    def first_needed(at: int) -> int:
        firsts = [stops[at]]
        for later, reader in enumerate(maps[at + 1 :], at + 1):
            if made[later] < reader.height:
                firsts += [made[later] * reader.advance] * (later == at + 1)
                firsts += [made[later] + maps[at].margin] * (later == at + reader.skip)
        return min(firsts)

    def extend(at: int, stop: int) -> None:
        own = maps[at]
        while stops[at] < stop:
            count = min(own.band or stop - stops[at], own.height - made[at], _MOST_ROWS)
            if at and count:
                extend(at - 1, (made[at] + count - 1) * own.advance + own.span)
            if own.skip and count:
                extend(at - own.skip, maps[at - own.skip].margin + made[at] + count)
            dropped = min(first_needed(at) - tops[at], _MOST_ROWS)
            steps.append((at, dropped, count))
            tops[at] += dropped
            made[at] += count
            stops[at] = stops[at] + count if count else stop
            held[at] = max(held[at], stops[at] - tops[at])

    for at in reversed(range(len(maps))):
        if maps[at].whole:
            extend(at, maps[at].margin + maps[at].height)
    return Schedule(tuple(steps), tuple(held))
