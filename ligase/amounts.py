"""Sizes and times, as people read them."""


def size(count: float) -> str:
    """In powers of 1024, as `--memory` and `--max-size` take them."""
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.{0 if unit == 'B' else 1}f} {unit}"
        count /= 1024
    return f"{count:.1f} TiB"


def objects(amount: tuple[int, int]) -> str:
    return f"{amount[0]:,} object{'' if amount[0] == 1 else 's'} ({size(amount[1])})"


def clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def duration(seconds: float) -> str:
    return clock(seconds) if seconds >= 60 else f"{seconds:.{1 if seconds >= 1 else 2}f} s"
