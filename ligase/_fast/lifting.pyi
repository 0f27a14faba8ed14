from collections.abc import Callable, Iterable, Mapping

class Mover:
    """`to_chain` and `from_chain` name contigs on the chain's two sides, and `names` are the target's, in order.

    `lose` is given the reason and the old place of each record that does not lift. The others come back as lines, after
    the keys that they sort by.
    """

    def __init__(
        self,
        locate: Callable[[str, int], list[tuple[str, int, str]]],
        to_chain: Mapping[str, str],
        from_chain: Mapping[str, str],
        names: Iterable[str],
        lose: Callable[[str, str], None],
    ) -> None: ...
    def intervals(self, records: list[str]) -> tuple[list[int], list[str]]: ...
    def variants(
        self, records: list[str], read_bases: Callable[[list[tuple[str, int, int]]], list[str | None]]
    ) -> tuple[list[int], list[str]]: ...
