"""How numbers read, on a page and on the terminal."""


def percent(fraction: float | None, digits: int = 1) -> str:
    return "-" if fraction is None else f"{fraction:.{digits}%}"


def between(interval: tuple[float, float] | None, digits: int = 1) -> str:
    return "-" if interval is None else " to ".join(percent(end, digits) for end in interval)


def commas(number: int) -> str:
    return f"{number:,}"


def size(n_bytes: int) -> str:
    return f"{n_bytes / 2**20:.2f} MiB" if n_bytes >= 2**20 else f"{n_bytes / 2**10:.1f} KiB"
