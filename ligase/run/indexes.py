"""Companions: files that the engine makes from an input and lays beside it, cached by that input's bytes.

An `Indexed` input gets its index, and is first recoded if its encoding cannot have one. A CRAM gets its reference's
sequences, named by MD5, which is how htslib looks for them. An index found on disk is never used.
"""

from __future__ import annotations

import os
import shutil
from typing import Any, NamedTuple

from blake3 import blake3

from ligase import formats
from ligase.formats.facts import Contig, Scan
from ligase.run.execute.attempt import Failed, Wanted

DATA = "data"
"""The field that holds an input recoded."""
SEQUENCES = "sequences"

_BINNED_LIMIT = 1 << 29  # the longest contig that a .bai or a .tbi can hold
_PRESETS: dict[str, Any] = {"vcf": "vcf", "bed": "bed", "gff": "gff", "gtf": "gff", "empty": "bed"}


class Companion(NamedTuple):
    """The work of making one. It runs as a Python step does, on a file called `input`."""

    format: str
    content: str
    recoded: str | None
    """The suffix of the recoded file, if one is needed."""
    fields: tuple[str, ...]
    """For an index, what is added to the file's name."""
    contigs: tuple[Contig, ...] = ()

    @property
    def key(self) -> str:
        # The input's hash is in plain view, so that `gc` can tell whose it is.
        return f"{blake3(ascii(self[:4]).encode()).hexdigest(8)}-{self.content}"

    @property
    def wanted(self) -> tuple[Wanted, ...]:
        if self.fields == (SEQUENCES,):
            return (Wanted(SEQUENCES, "Directory", (f"out/{SEQUENCES}",), ""),)
        data = [Wanted(DATA, "File", ("out/data",), self.recoded)] if self.recoded else []
        return (*data, *(Wanted(field, "File", (f"out/data{field}",), field) for field in self.fields))

    def run(self) -> None:
        from pysam.utils import SamtoolsError

        try:
            self._build()
        except (SamtoolsError, OSError) as error:
            cause = str(error).rpartition("stderr=")[2].replace("\\n", " ").strip("'\" ")
            raise Failed(cause) from None

    def _build(self) -> None:
        import pysam

        if self.fields == (SEQUENCES,):
            with pysam.FastxFile("input") as records:
                for contig, record in zip(self.contigs, records, strict=True):
                    with open(f"out/{SEQUENCES}/{contig.md5}", "w") as file:
                        file.write((record.sequence or "").upper())
            return
        self._provide("out/data")
        csi = self.fields == (".csi",)
        if self.format == "fasta":
            pysam.faidx("out/data")
            with open("out/data.dict", "w") as file:
                file.write("@HD\tVN:1.0\tSO:unsorted\n")
                file.writelines(f"@SQ\tSN:{name}\tLN:{length}\tM5:{md5}\n" for name, length, md5 in self.contigs)
        elif self.format == "bcf":
            import pysam.bcftools

            pysam.bcftools.index("out/data")
        elif self.format not in _PRESETS:
            pysam.index(*(["-c"] if csi else []), "-o", f"out/data{self.fields[0]}", "out/data")
        elif self.format == "bed" and (skip := _track_lines("out/data")):
            columns = {"seq_col": 0, "start_col": 1, "end_col": 2}
            pysam.tabix_index("out/data", **columns, zerobased=True, line_skip=skip, csi=csi)  # type: ignore[arg-type]
        else:
            pysam.tabix_index("out/data", preset=_PRESETS[self.format], csi=csi)

    def _provide(self, name: str) -> None:
        import pysam

        if not self.recoded:
            os.symlink("../input", name)
        elif self.format == "sam":
            pysam.view("--no-PG", "-b", "-o", name, "input", catch_stdout=False)
        else:
            opener: Any = open if self.format == "fasta" else pysam.BGZFile
            with formats.open_plain("input") as plain, opener(name, "wb") as recoded:
                shutil.copyfileobj(plain, recoded, 1 << 20)


def index_of(scan: Scan) -> Companion:
    form, packing, _, _ = scan.encodings[0]
    facts, content = scan.facts, scan.raw[0]
    reach = max((*(contig.length or 0 for contig in facts.contigs), *(e.end for e in facts.extents)), default=0)
    if form == "fasta":
        recoded = ".fa" if packing == "gzip" else None
        fields = (".fai", ".dict", *((".gzi",) if packing == "bgzf" else ()))
        return Companion(form, content, recoded, fields, facts.contigs)
    if form == "cram":
        return Companion(form, content, None, (".crai",))
    if form in ("bam", "sam"):
        return Companion(
            form, content, ".bam" if form == "sam" else None, (".csi" if reach > _BINNED_LIMIT else ".bai",)
        )
    form = form if form == "bcf" or form in _PRESETS else "bed"
    suffix = {"bcf": ".bcf", "gff": ".gff3.gz", "empty": ".bed.gz"}.get(form, f".{form}.gz")
    index = ".csi" if form == "bcf" or reach > _BINNED_LIMIT else ".tbi"
    return Companion(form, content, None if packing == "bgzf" else suffix, (index,))


def sequences_of(reference: Scan) -> Companion:
    return Companion("fasta", reference.raw[0], None, (SEQUENCES,), reference.facts.contigs)


def beside(name: str, suffix: str, field: str) -> str:
    """What tools expect a file's index to be called."""
    return (name.removesuffix(suffix) if field == ".dict" else name) + field


def _track_lines(path: str) -> int:
    """How many lines there are up to the last `track` or `browser` line that precedes the records."""
    last = 0
    with formats.open_plain(path) as lines:
        for number, line in enumerate(lines, 1):
            if line.startswith((b"track", b"browser")):
                last = number
            elif not line.startswith(b"#"):
                break
    return last
