"""How numbers read, on a page and on the terminal."""


def percent(fraction: float | None, digits: int = 1) -> str:
    return "-" if fraction is None else f"{fraction:.{digits}%}"


def between(interval: tuple[float, float] | None, digits: int = 1) -> str:
    return "-" if interval is None else " to ".join(percent(end, digits) for end in interval)


def commas(number: int) -> str:
    return f"{number:,}"


def instructions(m4: int, m0: int) -> str:
    """With the time at each core's usual clock. A load takes two cycles and a branch up to three."""
    cores = ("Cortex-M4", m4, 80, 1.7), ("Cortex-M0+", m0, 48, 1.4)  # MHz, and cycles an instruction
    return "; ".join(
        f"{count / 1e6:,.2f} M on a {core}, about {count * cycles / clock / 1e3:,.0f} ms at {clock} MHz"
        for core, count, clock, cycles in cores
    )


def size(n_bytes: int) -> str:
    return f"{n_bytes / 2**20:.2f} MiB" if n_bytes >= 2**20 else f"{n_bytes / 2**10:.1f} KiB"
