"""Every command and public function, on a small input and on one ten times the usual size, beside a floor.

The inputs are unlike those of the other benchmarks, which the engine was tuned on. A floor is the least that does the
same reading: the pipeline's own file for a command that loads it, and a peer or a bare loop for a file. Downloads,
queries, clusters, `standardize` and the HIV step have benchmarks of their own.

`python -m benchmarks.everything [WORD...]` prints the cases that have one of the words in their names, or all of them.
"""

import gzip
import json
import random
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import LIGASE, cost

SIZES = {"small": 1, "large": 500}
"""In units of 2 samples, 400 list rows, and 2,000 records. The usual size is about 50."""

PIPELINE = """\
from typing import Annotated, NamedTuple
import ligase as lg

class Split(NamedTuple):
    reads: lg.Reads
    log: lg.File

@lg.step
def split(reads: lg.Reads, keep: int) -> Split:
    return lg.sh("gzip -dc {reads.r1} > {out.reads.r1}; gzip -dc {reads.r2} > {out.reads.r2}; echo {keep} > {out.log}")

@lg.step
def peaks(reads: lg.Reads, ref: Annotated[lg.Reference, lg.Indexed]) -> lg.Intervals:
    return lg.sh(r"printf 'contig0\\t1\\t9\\t%s\\n' {reads.sample}-{reads.meta.batch} > {out}")

@lg.step
def score(found: lg.Intervals) -> lg.Table:
    def write(out):
        out.write_text(f"sample\\tsize\\n{found.sample}\\t{found.path.stat().st_size}\\n")
    return lg.write(write)

@lg.step
def summary(scores: list[lg.Table]) -> lg.Table:
    return lg.sh("xargs cat < {scores.list} > {out}")

ref = lg.reference("small.fa", organism="Danio rerio")
cohort = lg.sample_sheet("samples.csv", organism="Danio rerio")
scores = [score(peaks(split(reads, lg.param("keep", 1)).reads, ref)) for reads in cohort]
pipe = lg.Pipeline([scores, summary(scores)], claims=[lg.Claim("kept", step="split", parameter="keep", value=1)])
"""


def _python(code):
    return shlex.join([sys.executable, "-c", code])


def _library(code):
    return _python(f"import ligase as lg; lg.configure(cache=__import__('tempfile').mkdtemp(dir='.')); {code}")


def _step(call):
    return _library(f"assert lg.Pipeline([{call}]).run(results=__import__('tempfile').mkdtemp(dir='.')).ok")


def _split(path, separator):
    return _python(f"rows = [line.split({separator!r}) for line in open({path!r})]")


_LOADING = _python("import pipeline")
_GENES = "lg.entity_set('genes.csv', column='gene')"
_RANKING = "lg.ranked_list('genes.csv', column='gene')"
_READS, _GENOME = "lg.reads('all.fq.gz', organism='Danio rerio')", "lg.reference('genome.fa', organism='Danio rerio')"
_ALIGNED, _CALLS, _PEAKS = "lg.alignment('aln.bam')", "lg.variants('calls.vcf.gz')", "lg.intervals('peaks.bed')"
_SAMPLED = "lg.alignment('aln.bam', samples='s0')"
_MAPPING = "lg.entity_set('mapping.tsv', column='Gene stable ID')"
_LIBRARY = {
    "fastp": (_READS, "fastp -i all.fq.gz -o trimmed.fq.gz"),
    "seqtk_sample": (f"{_READS}, fraction=0.1", "seqtk sample all.fq.gz 0.1 | gzip"),
    "minimap2": (f"{_READS}, {_GENOME}, preset='sr'", "minimap2 -ax sr genome.fa all.fq.gz | samtools sort"),
    "bwa_mem": (  # with bwa_index
        f"{_READS}, {_GENOME}, lg.steps.bwa_index({_GENOME})",
        "bwa index -p index genome.fa && bwa mem -t 4 index all.fq.gz | samtools sort",
    ),
    "samtools_sort": (_ALIGNED, "samtools sort -@ 4 aln.bam"),
    "samtools_merge": (f"[{_ALIGNED}]", "samtools merge -@ 4 -o - aln.bam"),
    "samtools_markdup": (
        _ALIGNED,
        "samtools collate -Ou aln.bam | samtools fixmate -mu - - | samtools sort -u | samtools markdup - -",
    ),
    "bcftools_call": (f"{_ALIGNED}, {_GENOME}", "bcftools mpileup -Ou -f genome.fa aln.bam | bcftools call -mv -Oz"),
    "bcftools_call_jointly": (
        f"[{_SAMPLED}], {_GENOME}",
        "bcftools mpileup -Ou -f genome.fa aln.bam | bcftools call -mv -Oz",
    ),
    "bcftools_merge": (f"[{_CALLS}]", "bcftools view -Oz calls.vcf.gz"),
    "bcftools_consensus": (
        f"{_CALLS}, {_GENOME}, {_SAMPLED}",
        "samtools depth -aa aln.bam; tabix -f calls.vcf.gz && bcftools consensus -H I -f genome.fa calls.vcf.gz",
    ),
    "bcftools_filter": (_CALLS, "bcftools filter -e 'QUAL<20' -Oz calls.vcf.gz"),
    "bcftools_concat": (f"[{_CALLS}]", "bcftools concat -Oz calls.vcf.gz"),
    "bedtools_intersect": (f"{_PEAKS}, {_PEAKS}", "bedtools intersect -a peaks.bed -b peaks.bed"),
    "bedtools_intersect_variants": (
        f"{_CALLS}, {_PEAKS}",
        "bedtools intersect -u -a calls.vcf.gz -b peaks.bed | bgzip",
    ),
}
"""A library step's arguments, and its tools alone."""

CASES = {
    "ligase --help": ("ligase --help", _python("pass")),
    "ligase completion": ("ligase completion bash", _python("pass")),
    "ligase check": ("ligase check", _LOADING),
    "ligase run --dry-run, cold": ("ligase run -n", _LOADING),
    "ligase run, cold": ("ligase run", None),
    "ligase run, nothing to do": ("ligase run", _LOADING),
    "ligase run, one input touched": ("touch reads/s0_L1_R1.fq.gz; ligase run", _LOADING),
    "ligase run --sample --force": ("ligase run --sample s1 --force", _LOADING),
    "ligase run --dry-run": ("ligase run -n --set keep=2", _LOADING),
    "ligase why": ("ligase why split --set keep=2", _LOADING),
    "ligase log": ("ligase log peaks", _LOADING),
    "ligase graph --nodes": ("ligase graph --nodes", _LOADING),
    "ligase methods": ("ligase run -j1; ligase methods --bibtex references.bib", _LOADING),
    "ligase methods --bundle": ("ligase methods --bundle bundle", _LOADING),
    "ligase methods --verify": ("ligase methods --verify bundle", _LOADING),
    "ligase methods --html": ("ligase methods --html page.html", _LOADING),
    "ligase methods --crate": ("ligase methods --crate crate", _LOADING),
    "ligase audit": ("ligase audit summary", _LOADING),
    "ligase store status": ("ligase store status", _LOADING),
    "ligase store verify": ("ligase store verify", _LOADING),
    "ligase store gc": ("ligase store gc", _LOADING),
    "ligase store push": ("ligase store push --store lab", None),
    "ligase run, from a shared store": ("ligase run --store lab --cache colleague --results theirs", None),
    "ligase hash, VCF": ("ligase hash calls.vcf.gz", "bcftools view -Ou calls.vcf.gz"),
    "ligase hash, BAM": ("ligase hash aln.bam", "samtools view -u aln.bam"),
    "ligase hash, list": ("ligase hash --kind RankedList genes.csv", _split("genes.csv", ",")),
    "ligase diff, VCF": ("ligase diff calls.vcf.gz other.vcf || [ $? = 1 ]", "zdiff calls.vcf.gz other.vcf || true"),
    "ligase inspect": ("ligase inspect aln.bam calls.vcf.gz peaks.bed genome.fa", None),
    "ligase inspect, list": ("ligase inspect genes.csv", _split("genes.csv", ",")),
    "lg.sample_sheet": (_library("lg.sample_sheet('samples.csv')"), None),
    "lg.samples": (_library("lg.samples('reads/*.fq.gz', paired=True)"), None),
    "lg.reads, lg.file": (_library("lg.reads('all.fq.gz'); lg.file('aln.sam')"), None),
    "lg.json": (_library("lg.json('graph.json').value"), _python("import json; json.load(open('graph.json'))")),
    "lg.reference": (_library("lg.reference('genome.fa').contigs"), "samtools dict genome.fa"),
    "lg.alignment, lg.variants": (_library("lg.alignment('aln.bam'); lg.variants('calls.vcf.gz')"), None),
    "lg.intervals, split": (_library("lg.intervals('peaks.bed').split(50)"), "bedtools sort -i peaks.bed"),
    "lg.table": (_library("lg.table('genes.csv')"), _split("genes.csv", ",")),
    "lg.entity_set": (_library(_GENES), _split("genes.csv", ",")),
    "lg.molecule_set": (_library("lg.molecule_set('compounds.tsv')"), _split("compounds.tsv", "\t")),
    "lg.ranked_list": (_library(_RANKING), _split("genes.csv", ",")),
    "lg.molecule_ranking": (_library("lg.molecule_ranking('compounds.tsv')"), _split("compounds.tsv", "\t")),
    "lg.knowledge_graph": (
        _library("lg.knowledge_graph('graph.json')"),
        _python("import json; json.load(open('graph.json'))"),
    ),
    "lg.directory, lg.hash": (_library("lg.directory('reads'); lg.hash('reads')"), "find reads -type f | xargs b2sum"),
    "lg.map_identifiers": (_step(f"lg.map_identifiers({_GENES}, {_MAPPING}, to='Entrez gene')"), None),
    **{
        f"lg.{name}": (_step(f"lg.{name}({_RANKING}, {_MAPPING}, to='Entrez gene')"), None)
        for name in ("map_ranked_identifiers", "fan_out_ranked_identifiers")
    },
    "lg.rename_contigs, FASTA": (
        _step(f"lg.rename_contigs({_GENOME}, to={{'contig0': 'x'}})"),
        "sed s/g0$/x/ genome.fa",
    ),
    "lg.rename_contigs, BCF": (
        _step("lg.rename_contigs(lg.variants('calls.bcf'), to={'contig0': 'first'})"),
        "bcftools annotate --rename-chrs names.txt -Oz calls.bcf",
    ),
    "lg.rename_contigs, VCF": (
        _step("lg.rename_contigs(lg.variants('calls.vcf.gz'), to={'contig0': 'first'})"),
        "bcftools annotate --rename-chrs names.txt -Oz calls.vcf.gz",
    ),
    "lg.rename_contigs, BAM": (
        _step("lg.rename_contigs(lg.alignment('aln.bam'), to={'contig0': 'first'})"),
        "samtools view -b aln.bam",
    ),
    "lg.rename_contigs, BED": (
        _step("lg.rename_contigs(lg.intervals('peaks.bed'), to={'contig0': 'first'})"),
        _split("peaks.bed", "\t"),
    ),
    "lg.liftover, BED": (
        _step("lg.liftover(lg.intervals('peaks.bed'), lg.file('same.chain'))"),
        "bedtools sort -i peaks.bed",
    ),
    "lg.liftover, VCF": (
        _step("lg.liftover(lg.variants('calls.vcf.gz'), lg.file('same.chain'), to=lg.reference('genome.fa'))"),
        "bcftools sort -Oz calls.vcf.gz",
    ),
    **{f"lg.steps.{name}": (_step(f"lg.steps.{name}({given})"), tool) for name, (given, tool) in _LIBRARY.items()},
    "lg.replay": (_library("lg.replay('bundle')"), _python("pass")),
    "lg.hivdb.score": (_library("lg.hivdb.score(['RT:M184V', 'RT:K103N', 'PR:L90M'])"), _python("pass")),
    "ligase demo": ("ligase demo", None),
}
"""A command and its floor. They run in this order in one folder, and each leaves what those after it need."""


def write_inputs(folder, size):
    dice = random.Random(size)
    (folder / "pipeline.py").write_text(PIPELINE)
    (folder / "small.fa").write_text(">contig0\n" + "ACGT" * 20 + "\n")
    _write_cohort(folder, 2 * size, dice)
    _write_genomic(folder, 4 * size, dice)
    _write_lists(folder, 400 * size, dice)


def _write_cohort(folder, samples, dice):
    (folder / "reads").mkdir()
    rows = ["sample,fastq_1,fastq_2,batch"]
    for sample, lane in ((sample, lane) for sample in range(samples) for lane in (1, 2)):
        mates = [f"reads/s{sample}_L{lane}_R{mate}.fq.gz" for mate in (1, 2)]
        for mate in mates:
            reads = (f"@{lane}:{n}\n{''.join(dice.choices('ACGT', k=50))}\n+\n{'F' * 50}\n" for n in range(10))
            (folder / mate).write_bytes(gzip.compress("".join(reads).encode(), mtime=0))
        rows.append(",".join([f"s{sample}", *mates, f"b{sample % 7}"]))
    (folder / "samples.csv").write_text("\n".join(rows) + "\n")


def _write_genomic(folder, contigs, dice, length=20_000):
    """A draft assembly of many contigs, with 500 records of each format on every one."""
    genome = {f"contig{n}": "".join(dice.choices("ACGT", k=length)) for n in range(contigs)}
    places = [(name, at) for name in genome for at in sorted(dice.sample(range(length - 100), 500))]
    vcf = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={name},length={length}>" for name in genome),
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ts0",
        *(f"{name}\t{at + 1}\t.\t{genome[name][at]}\tN\t{at % 97}\t.\t.\tGT\t0/1" for name, at in places),
    ]
    texts = {
        "genome.fa": (f">{name}\n{bases}" for name, bases in genome.items()),
        "calls.vcf": vcf,
        "other.vcf": vcf[:-3],
        "peaks.bed": (f"{name}\t{at}\t{at + 20}\tpeak{at}\t0\t+" for name, at in places),
        "aln.sam": [
            "@HD\tVN:1.6\tSO:coordinate",
            *(f"@SQ\tSN:{name}\tLN:{length}" for name in genome),
            *(
                f"r{n}\t0\t{name}\t{at + 1}\t60\t75M\t*\t0\t0\t{genome[name][at : at + 75]}\t*\tNM:i:0"
                for n, (name, at) in enumerate(places)
            ),
        ],
        "same.chain": (
            f"chain 1 {name} {length} + 0 {length} {name} {length} + 0 {length} {n}\n{length}\n"
            for n, name in enumerate(genome)
        ),
        "names.txt": ["contig0 first"],
    }
    for name, lines in texts.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    for command in (
        "bgzip calls.vcf",
        "bcftools view -o calls.bcf calls.vcf.gz",
        "samtools view -o aln.bam aln.sam",
        "samtools fastq -0 all.fq.gz aln.bam",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


def _write_lists(folder, rows, dice):
    def key():
        return "{}-{}SA-N".format(*("".join(dice.choices("ABCDEFGHIJKLMNOPQRSTUVWXYZ", k=k)) for k in (14, 8)))

    genes = [f"ENSDARG{n:011}" for n in dice.sample(range(rows * 10), rows)]
    texts = {
        "genes.csv": ["gene,fold,p", *(f"{gene},{dice.gauss():.3f},{dice.random():.2e}" for gene in genes)],
        "mapping.tsv": ["Gene stable ID\tNCBI gene ID", *(f"{gene}\t{n + 1}" for n, gene in enumerate(genes[5:]))],
        "compounds.tsv": ["inchikey\tpotency", *(f"{key()}\t{dice.random():.3f}" for _ in genes)],
    }
    for name, lines in texts.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    edges = [{"source": gene, "target": dice.choice(genes), "sources": ["STRING"]} for gene in genes]
    (folder / "graph.json").write_text(json.dumps({"nodes": [{"id": gene} for gene in genes], "edges": edges}))


def measure(size, names=tuple(CASES)):
    """The cost of each case, and of its floor if it has one."""
    with tempfile.TemporaryDirectory() as folder:
        # Not in this process: a child's peak memory starts at its parent's.
        writing = f"from benchmarks.everything import *; write_inputs(Path({folder!r}), {size})"
        subprocess.run([sys.executable, "-c", writing], cwd=Path(__file__).parents[1], check=True)

        def timed(command):
            before, _, last = command.rpartition("; ligase ")
            shell = [
                "bash",
                "-c",
                'cd "$0"; PATH=$1:$PATH; eval "$2" 2>errors || ! cat errors >&2',
                folder,
                LIGASE.parent,
            ]
            if before:
                cost([*shell, before])
            return cost([*shell, f"ligase {last}" if before else command])

        return {name: [command and timed(command) for command in CASES[name]] for name in names}


class Everything:
    timeout = 1800
    params = (tuple(CASES), tuple(SIZES))
    param_names = ("case", "size")

    def setup_cache(self):
        return {label: measure(size) for label, size in SIZES.items()}

    def track_time(self, figures, case, size):
        return figures[size][case][0].seconds

    def track_peak_memory(self, figures, case, size):
        return figures[size][case][0].peak_mb

    track_time.unit = "seconds"
    track_peak_memory.unit = "MB"


if __name__ == "__main__":
    chosen = [name for name in CASES if any(word in name for word in sys.argv[1:] or [""])]
    small, large = (measure(size, chosen) for size in SIZES.values())
    print(f"{'':34} {'small':>7} {'large':>7} {'CPU':>7} {'peak':>7} {'floor':>7}")
    for name in chosen:
        ours, floor = large[name]
        figures = f"{small[name][0].seconds:6.2f}s {ours.seconds:6.2f}s {ours.cpu:6.2f}s {ours.peak_mb:5.0f}MB"
        print(f"{name:34} {figures}", f"{floor.seconds:6.2f}s ({floor.cpu:.2f}s of CPU)" if floor else "")
