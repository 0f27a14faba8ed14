"""A citation is curated here or declared with `cite=`, and never guessed. Keep each row checked."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from ligase.writeup.wording import listed

_MOST_AUTHORS = 6


class Work(NamedTuple):
    key: str
    title: str
    authors: str = ""
    """Each as `Surname, Given names`, joined by ` and `; or a body's name."""
    year: str = ""
    journal: str = ""
    volume: str = ""
    number: str = ""
    pages: str = ""
    doi: str = ""
    url: str = ""
    note: str = ""

    def __str__(self) -> str:
        if not self.title:
            return self.note
        people = [name.partition(", ") for name in self.authors.split(" and ")]
        names = [f"{last} {''.join(word[0] for word in given.split())}".strip() for last, _, given in people]
        authors = ", ".join(names if len(names) <= _MOST_AUTHORS else [*names[:3], "et al"])
        issue = self.volume + (self.number and f"({self.number})")
        where = f"{self.journal} {self.year};{issue}:{self.pages}" if self.journal else self.year
        parts = "".join(f"{part}. " for part in (authors, self.title, self.note, where) if part)
        return (parts + (f"doi:{self.doi}" if self.doi else self.url)).strip()


_MINIMAP2 = Work(
    "li2018minimap2",
    "Minimap2: pairwise alignment for nucleotide sequences",
    "Li, Heng",
    *("2018", "Bioinformatics", "34", "18", "3094-3100", "10.1093/bioinformatics/bty191"),
)
_SAMTOOLS = Work(
    "danecek2021samtools",
    "Twelve years of SAMtools and BCFtools",
    "Danecek, Petr and Bonfield, James K and Liddle, Jennifer and Marshall, John and Ohan, Valeriu and "
    "Pollard, Martin O and Whitwham, Andrew and Keane, Thomas and McCarthy, Shane A and Davies, Robert M and Li, Heng",
    *("2021", "GigaScience", "10", "2", "giab008", "10.1093/gigascience/giab008"),
)
_BEDTOOLS = Work(
    "quinlan2010bedtools",
    "BEDTools: a flexible suite of utilities for comparing genomic features",
    "Quinlan, Aaron R and Hall, Ira M",
    *("2010", "Bioinformatics", "26", "6", "841-842", "10.1093/bioinformatics/btq033"),
)
_BOWTIE2 = Work(
    "langmead2012bowtie2",
    "Fast gapped-read alignment with Bowtie 2",
    "Langmead, Ben and Salzberg, Steven L",
    *("2012", "Nature Methods", "9", "4", "357-359", "10.1038/nmeth.1923"),
)
_HIVDB = Work(
    "liu2006hivdb",
    "Web resources for HIV type 1 genotypic-resistance test interpretation",
    "Liu, Tommy F and Shafer, Robert W",
    *("2006", "Clinical Infectious Diseases", "42", "11", "1608-1618", "10.1086/503914"),
)
_BWA = Work(
    "li2013bwa",
    "Aligning sequence reads, clone sequences and assembly contigs with BWA-MEM",
    "Li, Heng",
    "2013",
    url="https://arxiv.org/abs/1303.3997",
)
_BWA_BACKTRACK = Work(
    "li2009bwa",
    "Fast and accurate short read alignment with Burrows-Wheeler transform",
    "Li, Heng and Durbin, Richard",
    *("2009", "Bioinformatics", "25", "", "1754-1760"),
    url="https://www.ncbi.nlm.nih.gov/pubmed/19451168",
)
_BWA_SW = Work(
    "li2010bwa",
    "Fast and accurate long-read alignment with Burrows-Wheeler transform",
    "Li, Heng and Durbin, Richard",
    *("2010", "Bioinformatics", "26", "", "589-595"),
    url="https://www.ncbi.nlm.nih.gov/pubmed/20080505",
)
_FASTP = Work(
    "chen2018fastp",
    "fastp: an ultra-fast all-in-one FASTQ preprocessor",
    "Chen, Shifu and Zhou, Yanqing and Chen, Yaru and Gu, Jia",
    *("2018", "Bioinformatics", "34", "17", "i884-i890", "10.1093/bioinformatics/bty560"),
)
_FREEBAYES = Work(
    "garrison2012freebayes",
    "Haplotype-based variant detection from short-read sequencing",
    "Garrison, Erik and Marth, Gabor",
    "2012",
    url="https://arxiv.org/abs/1207.3907",
)
_R = Work(
    "r", "R: A Language and Environment for Statistical Computing", "R Core Team", url="https://www.R-project.org/"
)
_PYSAM = Work("pysam", "pysam", url="https://github.com/pysam-developers/pysam")
_RDKIT = Work("rdkit", "RDKit: Open-source cheminformatics", url="https://www.rdkit.org")
_SEQTK = Work("seqtk", "seqtk", url="https://github.com/lh3/seqtk")

KNOWN = {
    "bcftools": _SAMTOOLS,
    "bedtools": _BEDTOOLS,
    "bowtie2": _BOWTIE2,
    "bwa": _BWA,
    "fastp": _FASTP,
    "freebayes": _FREEBAYES,
    "hivdb": _HIVDB,
    "mappy": _MINIMAP2,
    "minimap2": _MINIMAP2,
    "pysam": _PYSAM,
    "R": _R,
    "rdkit": _RDKIT,
    "Rscript": _R,
    "samtools": _SAMTOOLS,
    "seqtk": _SEQTK,
}
BY_SUBCOMMAND = {
    "bwa": {"aln": _BWA_BACKTRACK, "samse": _BWA_BACKTRACK, "sampe": _BWA_BACKTRACK, "bwasw": _BWA_SW, "mem": _BWA},
}
"""Tools whose authors ask for a paper for each algorithm. The row in `KNOWN` is the one for the whole package."""


def engine(builds: Sequence[str]) -> Work:
    """Ligase itself, as its package describes it, in the builds that did the work."""
    return _described()._replace(note=f"Version{'s' * (len(builds) > 1)} {listed(builds, None)}" if builds else "")


@cache
def _described() -> Work:
    from importlib.metadata import metadata

    package = metadata("ligase")
    summary, links = package["Summary"], package.get_all("Project-URL") or [""]
    title = f"Ligase: {summary[0].lower()}{summary[1:]}"
    return Work("ligase", title, " and ".join(package.get_all("Author") or ()), url=links[0].rpartition(" ")[2])


class Bibliography:
    """Numbers works as they are first cited. One work is one entry where that is known: by its DOI, or as Ligase."""

    def __init__(self, builds: Sequence[str]) -> None:
        self.works = [engine(builds)]

    def of_tool(self, name: str) -> int | None:
        work = self.works[0] if name == "ligase" else KNOWN.get(name)
        return work and self._number(work)

    def of_use(self, name: str, command: str | None) -> list[int]:
        """The works for a tool as this command uses it. There are none if the tool is not curated."""
        papers = BY_SUBCOMMAND.get(name, {})
        words = re.findall(rf"(?<![\w.-]){re.escape(name)}\s+(\w+)", command or "") if papers else []
        if used := [papers[word] for word in words if word in papers]:
            return sorted(set(map(self._number, used)))
        return [number] if (number := self.of_tool(name)) else []

    def declared(self, text: str) -> int:
        text = " ".join(text.split())
        if _letters(self.works[0].title) in _letters(text):
            return 1
        dois = {doi.rstrip(".,;)") for doi in re.findall(r"10\.\d{4,}/\S+", text.lower())}
        known = next((work for work in KNOWN.values() if dois == {work.doi}), None)
        earlier = next((work for work in self.works if not work.title and work.note == text), None)
        return self._number(known or earlier or Work(f"cited{len(self.works) + 1}", "", note=text))

    def _number(self, work: Work) -> int:
        if work not in self.works:
            self.works.append(work)
        return self.works.index(work) + 1


def _letters(text: str) -> str:
    return re.sub(r"\W+", "", text.lower())


_TEX = {
    **{ord(mark): f"\\{mark}" for mark in "&%$#_"},
    # Named, because BibTeX counts a brace even after a backslash.
    ord("{"): r"\textbraceleft{}",
    ord("}"): r"\textbraceright{}",
    ord("\\"): r"\textbackslash{}",
    ord("~"): r"\textasciitilde{}",
    ord("^"): r"\textasciicircum{}",
    ord("<"): r"\textless{}",
    ord(">"): r"\textgreater{}",
}


def bibtex(works: Iterable[Work]) -> str:
    """What was declared as free text is a `@misc` with that text as its note: no field is guessed from it."""
    entries = []
    for work in works:
        title, authors = work.title.translate(_TEX), work.authors.translate(_TEX)
        fields = {
            "author": authors if "," in authors else authors and f"{{{authors}}}",
            "key": "" if authors else work.key,  # what a style sorts by where there is no author
            "title": title and f"{{{title}}}",
            **{name: getattr(work, name) for name in ("journal", "year", "volume", "number", "doi", "url")},
            "pages": work.pages.replace("-", "--"),
            "note": work.note.translate(_TEX),
        }
        body = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        entries.append(f"@{'article' if work.journal else 'misc'}{{{work.key},\n{body}}}\n")
    return "\n".join(entries)
