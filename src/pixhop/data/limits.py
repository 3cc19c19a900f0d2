"""How much input is too much. The limits on a picture's size are in `model.preparation`."""

from pixhop.errors import require

MAX_CLASSES = 2_000
MAX_EXPANSION = 200  # times its packed size, for what unpacks to more than FREE_BYTES
FREE_BYTES = 256 << 20
MAX_UNPACKED_BYTES = 4 << 30  # of what has to be unpacked into memory
MAX_PICTURE_BYTES = 512 << 20


def check_expansion(path: str, packed: int, unpacked: int) -> None:
    require(
        unpacked <= max(FREE_BYTES, MAX_EXPANSION * packed),
        f"{path} unpacks to {unpacked:,} bytes, past the limit of {MAX_EXPANSION} times its size",
    )


def check_unpacked(path: str, packed: int, unpacked: int) -> None:
    """The limits for what is unpacked into memory."""
    check_expansion(path, packed, unpacked)
    require(
        unpacked <= MAX_UNPACKED_BYTES,
        f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB in memory: unpack it first",
    )
