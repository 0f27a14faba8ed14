"""`liftover`: the conversion across `reference`, through a UCSC chain file."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

from ligase import formats
from ligase.dimensions import builds, genomes, renaming
from ligase.dimensions.naming import MITOCHONDRION, stem
from ligase.dimensions.values import ZERO_BASED, Genome
from ligase.errors import InputError, UsageError
from ligase.formats import chain as chains
from ligase.formats import lift
from ligase.formats.files import PathLike
from ligase.graph.markers import Gives, Requires
from ligase.graph.nodes import Output
from ligase.graph.profiles import genome_of
from ligase.graph.recipes import write
from ligase.graph.steps import Step, step
from ligase.kinds import loaders, reading
from ligase.kinds.datasets import KINDS, Dataset, File, Intervals, Reference, Variants
from ligase.notes import Note

Placed = TypeVar("Placed", Variants, Intervals)


def liftover(data: Placed, chain: File | PathLike, to: Reference | None = None) -> Placed:
    """A BED or a VCF on another build, sorted. `to` is that build's FASTA, which a VCF needs for its `REF` alleles.

    What does not lift is counted and named in a note.
    """
    kind = data.kind if isinstance(data, Dataset | Output) else None
    if kind not in ("Variants", "Intervals"):
        raise UsageError(f"liftover takes Variants or Intervals, and was given {data!r}. Reads are aligned afresh.")
    if kind == "Variants" and to is None:
        raise UsageError("liftover needs the new build's FASTA to lift variants, whose REF it checks: pass to=.")
    file = chain if isinstance(chain, Dataset | Output) else loaders.file(chain)
    build = data.declared.get("build") if isinstance(data, Dataset) else None
    new_build = None
    if isinstance(file, File):  # a chain that cannot serve is refused now, rather than hours into the run
        sides = _sides(file, file.path.stat().st_ctime_ns)
        new_build = builds.recognise(sides.new) if to is None else None
        for side, genome, dataset in (("from", sides.old, data), ("to", sides.new, to)):
            if isinstance(dataset, Variants | Intervals | Reference):
                _require_fit(
                    file, side, genome, dataset, genome_of(reading.read(dataset).facts), dataset.declared.get("build")
                )
    return cast(Placed, _step_for(str(kind), new_build)(data, file, to, build))


@lru_cache(maxsize=8)
def _sides(chain: File, changed: int) -> chains.Sides:
    return chains.sides(chain.path, chain.shown)


@cache
def _step_for(kind: str, new_build: str | None) -> Step[..., Any]:
    taken: Any = Variants if kind == "Variants" else Annotated[Intervals, Requires(coordinates=ZERO_BASED)]
    made: Any = Annotated[KINDS[kind], Gives(build=new_build)] if new_build else KINDS[kind]

    @step(conversion="liftover")
    def liftover(data: taken, chain: File, to: Reference | None, build: str | None) -> made:
        return write(lambda out: convert(data, chain, to, build, out))

    return liftover


def _require_fit(
    chain: File, side: str, own: Genome, dataset: Dataset, genome: Genome | None, build: str | None
) -> None:
    """The chain's own lengths tell when it is for other builds, or the wrong way round."""
    named, build = builds.recognise(own), (genome and builds.recognise(genome)) or build
    pairs = genomes.matches(own, genome) if genome else []
    unequal = [pair for pair in pairs if genomes.differ(*pair, 1) and stem(pair[0][0]) != MITOCHONDRION]
    if (
        named
        and build
        and builds.assembly(build) in builds.lengths()
        and builds.assembly(named) != builds.assembly(build)
    ):
        fault = f"lifts {side} {named}, and {dataset.shown} is on {build}"
    elif unequal:
        (name, length, _), (other, other_length, _) = unequal[0]
        fault = f"lifts {side} a {name} of {length:,} bp, and in {dataset.shown} {other} is {other_length:,} bp"
    else:
        return
    raise InputError(f"the chain file {chain.shown} {fault}. Use the chain for these two builds, in this direction.")


@contextmanager
def _uncompressed(fasta: Path) -> Iterator[Path]:
    """Variants are read all over the genome, and each seek in a gzipped file starts from its beginning."""
    if formats.sniff(fasta).compression == "none":
        yield fasta
        return
    with formats.open_plain(fasta) as packed, tempfile.NamedTemporaryFile() as plain:
        shutil.copyfileobj(packed, plain)
        plain.flush()
        yield Path(plain.name)


def convert(data: Dataset, chain: File, to: Reference | None, build: str | None, out: Path) -> list[Note]:
    sides, locate = chains.load(chain.path, chain.shown)
    source, facts = genome_of(reading.in_full(data)), to and reading.in_full(to)
    target = facts and genome_of(facts)
    _require_fit(chain, "from", sides.old, data, source, build)
    to_chain = renaming.to_genome(source, sides.old, build) if source else {}
    if to and target:
        _require_fit(chain, "to", sides.new, to, target, None)
        from_chain = renaming.to_genome(sides.new, target)
    else:
        target = Genome(tuple(sorted(sides.new.contigs)), False)
        from_chain = {name: name for name in target.by_name}
    if not from_chain:
        raise InputError(f"the chain lifts to {sides.new}, and the reference has none of those contigs.")
    lifter = lift.Lifter(locate, to_chain, from_chain, target)
    if to and facts and data.kind == "Variants":
        with _uncompressed(to.path) as fasta:
            lift.variants(data.path, out, lifter, partial(formats.read_bases, fasta, facts))
    else:
        lift.intervals(data.path, out, lifter)
    return [Note("not-lifted", lifter.account())] if lifter.lost else []
