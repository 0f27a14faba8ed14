"""The library's entrance exam, and what each step does, with the real tools."""

import gzip
import json

import pytest

import ligase as lg
from ligase import steps, tools
from ligase.check.checker import Checker
from ligase.graph.profiles import Known
from ligase.writeup import citations
from tests.manual import blocks
from tests.steps.sequencing import (
    ADAPTER,
    GENOME,
    changed,
    fastq,
    genotypes,
    other,
    printed,
    records,
    sequences,
    write_genome,
    write_pairs,
)

PROGRAMS = ("minimap2", "bwa", "samtools", "bcftools", "fastp", "seqtk", "bedtools")
DELETED = range(1201, 1207)
PLANTED = changed({500, 900}, DELETED)
VCF = '##fileformat=VCFv4.2\n##contig=<ID=one,length=2000>\n##FILTER=<ID=odd,Description="">\n'
VCF += '##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t'


class Bench:
    """A project with a genome, and a sample that has two substitutions and a deletion."""

    def __init__(self, folder):
        self.folder = folder
        self.ref = lg.reference(write_genome(folder), organism="yeast")

    def reads(self, sample="a", sequences=(PLANTED,), stem="a", **options):
        return lg.reads(*write_pairs(self.folder, stem, sequences, **options), organism="yeast", sample=sample)

    def aligned(self, *args, **options):
        return steps.minimap2(self.reads(*args, **options), self.ref)

    def second(self):
        return self.aligned("b", [changed({700})], "b")

    def called(self):
        return steps.bcftools_call(self.aligned(), self.ref)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def bed(self, name, *spans):
        text = "".join(f"one\t{start}\t{end}\n" for start, end in spans)
        return lg.intervals(self.write(name, text), organism="yeast")

    def vcf(self, samples, *rows):
        """A row is a position, QUAL, FILTER and the genotypes."""
        lines = []
        for at, qual, filter, *calls in map(str.split, rows):
            base = GENOME["one"][int(at) - 1]
            lines.append("\t".join(["one", at, ".", base, other(base), qual, filter, ".", "GT", *calls]) + "\n")
        return lg.variants(self.write("calls.vcf", VCF + "\t".join(samples) + "\n" + "".join(lines)))

    def sam(self, name, groups, *places):
        header = "@SQ\tSN:one\tLN:2000\n" + "".join(f"@RG\t{group}\n".replace(" ", "\t") for group in groups)
        tag = f"\tRG:Z:{groups[0].split()[0][3:]}" if groups else ""
        bases = changed({500})
        lines = (
            f"{name}{n}\t0\tone\t{at}\t60\t50M\t*\t0\t0\t{bases[at - 1 : at + 49]}\t{'I' * 50}{tag}\n"
            for n, at in enumerate(places)
        )
        return self.write(f"{name}.sam", header + "".join(lines))

    def run(self, *outputs, jobs=2, **options):
        """Each output's file; for a pair, both."""
        report = lg.Pipeline(outputs).run(jobs, **options)
        assert not report.failures, [(each.error, each.log and each.log.read_text()) for each in report.failures]
        files = []
        for output in outputs:
            [run] = [each for each in report.steps if each.step == output.node.step.name]
            paths = run.outputs[output.field]
            files.append(paths if len(paths) > 1 else paths[0])
        return files if len(files) > 1 else files[0]

    def failure(self, output):
        [failure] = lg.Pipeline([output]).run(2).failures
        return failure.log.read_text()


@pytest.fixture
def bench(tmp_path, monkeypatch, needs):
    needs(*PROGRAMS)
    monkeypatch.chdir(tmp_path)
    return Bench(tmp_path)


def _resistance(bench):
    ref = lg.reference(lg.hivdb.HXB2, organism="HIV-1")
    pol = sequences(lg.hivdb.HXB2).popitem()[1][2200:3400].upper()
    aln = steps.minimap2(lg.reads(*write_pairs(bench.folder, "a", [pol]), organism="HIV-1", sample="a"), ref)
    return steps.resistance(steps.bcftools_call(aln, ref), ref, aln)


def _scattered(bench):
    parts = bench.bed("late.bed", (850, 2000)), bench.bed("early.bed", (0, 950))
    return steps.bcftools_concat([steps.bcftools_call(bench.aligned(), bench.ref, part) for part in parts])


CALLS = {
    "fastp": lambda b: steps.fastp(b.reads()).reads,
    "seqtk_sample": lambda b: steps.seqtk_sample(b.reads(), fraction=0.5),
    "minimap2": lambda b: b.aligned(),
    "bwa_index": lambda b: steps.bwa_index(b.ref),
    "bwa_mem": lambda b: steps.bwa_mem(b.reads(), b.ref, steps.bwa_index(b.ref)),
    "samtools_sort": lambda b: steps.samtools_sort(b.aligned()),
    "samtools_merge": lambda b: steps.samtools_merge([b.aligned(), b.aligned(stem="again")]),
    "samtools_markdup": lambda b: steps.samtools_markdup(b.aligned()),
    "bcftools_call": lambda b: b.called(),
    "bcftools_call_jointly": lambda b: steps.bcftools_call_jointly([b.aligned(), b.second()], b.ref),
    "bcftools_filter": lambda b: steps.bcftools_filter(b.called()),
    "bcftools_merge": lambda b: steps.bcftools_merge([b.called(), steps.bcftools_call(b.second(), b.ref)]),
    "bcftools_concat": _scattered,
    "bcftools_consensus": lambda b: steps.bcftools_consensus(b.called(), b.ref, b.aligned()),
    "bedtools_intersect": lambda b: steps.bedtools_intersect(b.bed("a.bed", (0, 600)), b.called()),
    "bedtools_intersect_variants": lambda b: steps.bedtools_intersect_variants(b.called(), b.bed("a.bed", (0, 600))),
    "resistance": _resistance,
}
each_row = pytest.mark.parametrize("row", steps.LIBRARY, ids=lambda row: row.step.name)


def test_every_exported_step_is_in_the_library():
    exported = {name for name in steps.__all__ if isinstance(getattr(steps, name), lg.Step)}
    assert exported == {row.step.name for row in steps.LIBRARY} == set(CALLS)


@each_row
def test_a_library_step_declares_its_probe_citation_and_outputs(row):
    assert row.step.tools
    assert not row.step.cite
    for tool in row.step.tools:
        assert tool in tools.PROBES or tool in tools.BUILT_IN
        assert citations.KNOWN[tool].doi or citations.KNOWN[tool].url
    assert row.outputs.keys() == row.step.outputs.keys()
    assert all(product.dimensions for product in row.outputs.values())


@each_row
def test_a_library_step_passes_the_entrance_exam(row, bench):
    node = lg.handle(CALLS[row.step.name](bench)).node
    assert node.step is row.step
    pipe = lg.Pipeline(node.outputs)
    checker = Checker(pipe.graph)
    assert checker.problems() == []
    methods = pipe.methods(2)
    [group] = [each for each in methods.groups if each.step == row.step.name]
    assert set(group.tools) >= set(row.step.tools)
    assert all(version[0].isdigit() for version in group.tools.values())
    assert not methods.uncited

    [first], [again] = (
        [each for each in pipe.run(jobs, force=force).steps if each.step == row.step.name]
        for jobs, force in ((2, False), (1, row.step.name))
    )
    assert (first.outcome, again.outcome, again.canonical) == ("cached", "ran", first.canonical)
    for output in node.outputs:
        product, predicted = row.outputs[output.field], checker._profile(output)
        assert [name for name in product.dimensions if not isinstance(predicted.get(name), Known)] == []
        path = again.outputs[output.field][0]
        assert lg.hash(path, kind=output.kind).form == product.form
        shown, said = lg.inspect(path, kind=output.kind).dimensions, checker.describe(output)
        for name in shown.keys() & said.keys():
            assert shown[name].value in (None, ", ".join(said[name]) if isinstance(said[name], list) else said[name])


# Aligning


def groups(path):
    lines = (line.split("\t") for line in printed("samtools", "view", "-H", path) if line.startswith("@RG"))
    return [dict(tag.split(":", 1) for tag in tags) for _, *tags in lines]


def align(aligner, reads, ref, **options):
    index = [steps.bwa_index(ref)] if aligner == "bwa_mem" else []
    return getattr(steps, aligner)(reads, ref, *index, **options)


@pytest.mark.parametrize("aligner", ["minimap2", "bwa_mem"])
@pytest.mark.parametrize("name", ["007", 'it\'s $(touch x) "a", `b` {c} é', "-o", "1e3"])
def test_a_sample_name_stays_text_from_the_reads_to_the_consensus(bench, aligner, name):
    aln = steps.samtools_markdup(align(aligner, bench.reads(name), bench.ref))
    calls = steps.bcftools_call(aln, bench.ref)
    bam, vcf, fasta = bench.run(aln, calls, steps.bcftools_consensus(calls, bench.ref, aln, sample=name))
    assert groups(bam) == [{"ID": name, "SM": name, "LB": name}]
    assert printed("bcftools", "query", "-l", vcf) == [name]
    assert sequences(fasta)["one"][300:1700] == PLANTED[300:1700]


@pytest.mark.parametrize("aligner", ["minimap2", "bwa_mem"])
def test_lanes_get_their_own_read_groups_from_the_sheet(bench, aligner):
    for lane in "12":
        bench.reads(stem=f"L{lane}", pairs=20)
    rows = "".join(f"s,L{lane}_1.fq.gz,L{lane}_2.fq.gz,{lane},prep A,ILLUMINA\n" for lane in "12")
    sheet = bench.write("s.csv", "sample,fastq_1,fastq_2,Lane,library,platform\n" + rows)
    [reads] = lg.sample_sheet(sheet, organism="yeast")
    merged = bench.run(steps.samtools_merge([align(aligner, lane, bench.ref) for lane in reads.lanes]))
    assert groups(merged) == [{"ID": f"s.{lane}", "SM": "s", "LB": "prep A", "PL": "ILLUMINA"} for lane in "12"]
    assert printed("samtools", "view", "-c", "-r", "s.2", merged) == ["40"]


def test_bwa_takes_an_index_made_elsewhere_and_refuses_that_of_another_genome(bench):
    (bench.folder / "made").mkdir()
    printed("bwa", "index", "-p", "made/genome.fa", "ref.fa")
    aln = bench.run(steps.bwa_mem(bench.reads(), bench.ref, lg.directory("made")))
    assert printed("samtools", "view", "-c", "-f", "2", aln) == ["800"]
    (bench.folder / "made/genome.fa.bwt").unlink()
    assert "exactly one index" in bench.failure(steps.bwa_mem(bench.reads(), bench.ref, lg.directory("made")))
    wrong = lg.reference(bench.write("short.fa", f">one\n{GENOME['one'][:900]}\n"), organism="yeast")
    [problem] = lg.Pipeline([steps.bwa_mem(bench.reads(), bench.ref, steps.bwa_index(wrong))]).errors()
    assert problem.dimension == "reference"


@pytest.mark.parametrize(
    "genome", [{**GENOME, "one": changed({500})}, {"two": GENOME["one"], "one": GENOME["two"]}], ids=["base", "names"]
)
def test_bwa_fails_on_an_index_of_a_genome_that_looks_like_the_reference(bench, genome):
    (bench.folder / "made").mkdir()
    printed("bwa", "index", bench.write("made/g.fa", "".join(f">{name}\n{bases}\n" for name, bases in genome.items())))
    assert "not of ref" in bench.failure(steps.bwa_mem(bench.reads(pairs=5), bench.ref, lg.directory("made")))


def test_merging_keeps_apart_two_samples_whose_read_groups_share_an_id(bench):
    alns = [steps.samtools_sort.named(n)(lg.alignment(bench.sam(n, [f"ID:1 SM:{n}"], 480, 470))) for n in "xy"]
    merged = bench.run(steps.samtools_merge(alns))
    samples = {group["ID"]: group["SM"] for group in groups(merged)}
    reads = [(line[0], samples[line.rpartition("RG:Z:")[2]]) for line in printed("samtools", "view", merged)]
    assert reads == [("x", "x"), ("y", "y")] * 2


def test_samples_with_no_read_groups_are_not_pooled_by_a_merge(bench):
    def merged(*samples):
        files = bench.sam("x", [], 470), bench.sam("y", [], 480)
        return steps.samtools_merge([lg.alignment(file, samples=n) for file, n in zip(files, samples, strict=True)])

    assert "no read group" in bench.failure(merged("p", "q"))
    assert printed("samtools", "view", "-c", bench.run(merged("p", "p"))) == ["2"]


def test_duplicates_are_flagged_or_removed_within_one_library(bench):
    aln = lg.alignment(bench.sam("x", ["ID:1 SM:x LB:p", "ID:2 SM:x LB:p"], 480, 100, 480))
    marked, fewer = bench.run(steps.samtools_markdup(aln), steps.samtools_markdup.named("drop")(aln, remove=True))
    assert sorted(line.split("\t")[1] for line in printed("samtools", "view", marked)) == ["0", "0", "1024"]
    assert printed("samtools", "view", "-c", fewer) == ["2"]
    two = lg.alignment(bench.sam("y", ["ID:1 SM:x LB:p", "ID:2 SM:x LB:q"], 480, 480))
    assert "several samples or libraries" in bench.failure(steps.samtools_markdup(two))


# Reads


def test_fastp_cuts_adapters_from_single_reads_and_keeps_pairs_in_step(bench):
    insert = GENOME["one"][:40]
    single = lg.reads(bench.write("s.fq", fastq([("x", insert + ADAPTER), ("y", "ACGT")])))
    trimmed = steps.fastp(single, adapter=ADAPTER)
    reads, report = bench.run(trimmed.reads, trimmed.report)
    assert records(reads) == [("@x", insert)]
    assert json.loads(report.read_text())["filtering_result"]["too_short_reads"] == 1
    mates = [bench.write(f"{n}.fq", fastq([("x", insert), ("y", y)])) for n, y in enumerate([insert, "ACGT"])]
    assert [records(each) for each in bench.run(steps.fastp(lg.reads(*mates)).reads)] == [[("@x", insert)]] * 2


def test_fastp_reads_every_lane_of_a_sample(bench):
    for lane in "12":
        bench.reads(stem=f"s_S1_L00{lane}", pairs=30)
    [reads] = lg.samples("s_S1_*.fq.gz", paired=True)
    assert [len(records(each)) for each in bench.run(steps.fastp(reads).reads)] == [60, 60]


def test_a_sample_of_reads_keeps_mates_together_and_follows_its_seed(bench):
    def drawn(**options):
        first, second = (
            [name for name, _ in records(each)] for each in bench.run(steps.seqtk_sample(bench.reads(), **options))
        )
        assert first == second == sorted(first, key=lambda name: int(name[3:]))
        return first

    assert [len(drawn(**each)) for each in ({"count": 1}, {"count": 999}, {"fraction": 1})] == [1, 400, 400]
    assert 70 < len(drawn(fraction=0.25)) < 130
    assert drawn(count=50, seed=1) != drawn(count=50, seed=2)


def test_a_read_of_no_bases_is_still_fastq_when_sampled(bench):
    text = "@x\n\n+\n\n@y\nAC\n+\n>>\n@z note\n\n+\n\n"
    sampled = bench.run(steps.seqtk_sample(lg.reads(bench.write("s.fq", text)), count=3))
    assert gzip.decompress(sampled.read_bytes()).decode() == text


def test_a_sample_with_no_reads_goes_through_and_its_consensus_is_unknown(bench):
    reads = steps.fastp(steps.seqtk_sample(steps.fastp.named("first")(bench.reads(pairs=0)).reads, count=5)).reads
    aln = steps.samtools_markdup(steps.bwa_mem(reads, bench.ref, steps.bwa_index(bench.ref)))
    calls = steps.bcftools_filter(steps.bcftools_call(aln, bench.ref))
    calls = steps.bcftools_merge([steps.bedtools_intersect_variants(calls, bench.bed("a.bed", (0, 600)))])
    consensus = bench.run(steps.bcftools_consensus(calls, bench.ref, aln))
    assert sequences(consensus) == {"one": "N" * 2000, "two": "N" * 500}


# Variants


def test_planted_variants_are_called_and_an_indel_is_too_at_great_depth(bench):
    aln = bench.aligned(sequences=[changed({1100}, DELETED)[1000:1400]], pairs=900)
    found = genotypes(bench.run(steps.bcftools_call(aln, bench.ref, ploidy=1)))
    assert found.pop(1100) == [GENOME["one"][1099], other(GENOME["one"][1099]), "1"]
    [(ref, alt, genotype)] = found.values()
    assert (len(ref), len(alt), genotype) == (7, 1, "1")


def test_joint_calls_have_every_genotype_where_merged_ones_are_missing(bench):
    joint, merged = bench.run(CALLS["bcftools_call_jointly"](bench), CALLS["bcftools_merge"](bench))
    assert [genotypes(each)[700][2:] for each in (joint, merged)] == [["0/0", "1/1"], ["./.", "1/1"]]


@pytest.mark.parametrize(
    ("name", "text", "positions"),
    [
        ("regions.bed", "one\t499\t500\none\t900\t950\n", [500]),
        ("peaks.narrowPeak", "track name=p\none\t500\t900\t.\t0\t.\t1\t1\t1\t5\n", [900]),
        ("untidy.bed", "two\t0\t9\none\t890\t910\nother\t0\t9\none\t0\t1000\none\t5\t5\n", [500, 900]),
        ("none.bed", "", []),
    ],
)
def test_calls_are_kept_to_the_regions_of_any_bed(bench, name, text, positions):
    calls = steps.bcftools_call(bench.aligned(), bench.ref, lg.intervals(bench.write(name, text)))
    assert printed("bcftools", "query", "-f", "%POS\n", bench.run(calls)) == list(map(str, positions))
    assert (bench.folder / name).read_text() == text


def test_calls_made_in_parts_and_gathered_are_those_of_the_whole(bench):
    gathered, whole = bench.run(_scattered(bench), steps.bcftools_call.named("whole")(bench.aligned(), bench.ref))
    assert printed("bcftools", "view", "-H", gathered) == printed("bcftools", "view", "-H", whole)


def test_an_alignment_with_no_read_group_is_called_under_its_declared_name(bench):
    aln = lg.alignment(bench.sam("x", [], 460, 470, 480), samples="patient 1")
    calls = bench.run(steps.bcftools_call(steps.samtools_sort(aln), bench.ref))
    assert printed("bcftools", "query", "-l", calls) == ["patient 1"]


def test_a_filter_drops_or_marks_and_leaves_other_marks_alone(bench):
    calls = bench.vcf("x", "10 19.9 . 1/1", "20 20 odd 1/1", "30 . PASS 1/1", "40 50 PASS 0/1")
    fewer = steps.bcftools_filter(calls, exclude='GT="het"')
    marked = steps.bcftools_filter.named("mark")(calls, mark="Low")
    assert [printed("bcftools", "query", "-f", "%POS %FILTER\n", each) for each in bench.run(fewer, marked)] == [
        ["20 odd", "30 PASS"],
        ["10 Low", "20 odd", "30 PASS", "40 PASS"],
    ]


def test_a_consensus_is_unknown_where_nothing_was_read(bench):
    found = sequences(bench.run(CALLS["bcftools_consensus"](bench)))
    assert found["two"] == "N" * 500
    assert found["one"][0] == found["one"][-1] == "N"
    assert found["one"][300:1700] == PLANTED[300:1700]


def test_a_consensus_counts_only_the_reads_of_its_sample_that_a_caller_would_use(bench):
    sam = bench.sam("x", ["ID:1 SM:x"], 101, 201, 301)  # its header lacks the second contig
    *header, good, stray, poor = sam.read_text().splitlines(keepends=True)
    sam.write_text("".join([*header, good, stray.replace("\t0\t", "\t73\t", 1), poor.replace("I" * 50, "#" * 50)]))
    calls = bench.vcf("xy")
    found = sequences(bench.run(steps.bcftools_consensus(calls, bench.ref, lg.alignment(sam), 1)))
    assert found == {"one": "N" * 100 + GENOME["one"][100:150] + "N" * 1850, "two": "N" * 500}
    both = lg.alignment(bench.sam("both", ["ID:1 SM:x", "ID:2 SM:y"], 101))
    assert "several samples" in bench.failure(steps.bcftools_consensus(calls, bench.ref, both, sample="y"))


def test_a_consensus_follows_one_sample_and_masks_what_is_in_doubt(bench):
    rows = "10 50 PASS 1/1 0/0", "20 50 . 0/0 1/1", "30 50 odd 1/1 0/0", "40 50 PASS ./. 0/0", "50 50 PASS 0/1 0/0"
    calls = bench.vcf("xy", *rows)
    assert "one sample" in bench.failure(steps.bcftools_consensus(calls, bench.ref, None))
    x, y = (sequences(bench.run(steps.bcftools_consensus(calls, bench.ref, None, sample=s)))["one"] for s in "xy")
    assert y == changed({20})
    assert (x[:29], x[29], x[39]) == (changed({10})[:29], "N", "N")
    assert x[49] in "MSKW"


def test_a_consensus_of_joint_calls_is_of_the_sample_whose_alignment_is_given(bench):
    consensus = steps.bcftools_consensus(CALLS["bcftools_call_jointly"](bench), bench.ref, bench.second())
    assert sequences(bench.run(consensus))["one"][300:1700] == changed({700})[300:1700]


def test_a_cram_and_a_gzipped_soft_masked_reference_are_taken(bench):
    printed("samtools", "view", "-C", "-T", "ref.fa", "-o", "a.cram", bench.run(bench.aligned()))
    (bench.folder / "ref.fa.fai").unlink()
    (bench.folder / "low.fa.gz").write_bytes(gzip.compress(bench.ref.path.read_bytes().lower()))
    ref, aln = lg.reference("low.fa.gz", organism="yeast"), lg.alignment("a.cram", reference=bench.ref)
    calls = steps.bcftools_call(steps.samtools_markdup(steps.samtools_merge([aln])), ref)
    direct = steps.bcftools_call.named("direct")(aln, ref)
    consensus, vcf = bench.run(steps.bcftools_consensus(calls, ref, aln), direct)
    assert sequences(consensus)["one"][300:1700].upper() == PLANTED[300:1700]
    assert len(genotypes(vcf)) == 3


def test_the_manual_shows_a_pipeline_that_runs(bench):
    bench.reads()
    bench.write("samples.csv", "sample,fastq_1,fastq_2\na,a_1.fq.gz,a_2.fq.gz\n")
    [block] = blocks("docs/library.md")
    exec(block.text, shown := {})
    assert len(genotypes(shown["pipe"].run(2).steps[-1].output)) == 3


# Intervals


def test_a_bcf_may_be_the_regions_and_an_overlap_may_be_empty(bench):
    printed("bcftools", "view", "-Ob", "-o", "calls.bcf", bench.vcf("x", "10 50 . 1/1").path)
    bed, bcf = bench.bed("a.bed", (5, 15), (20, 30)), lg.variants("calls.bcf")
    assert bench.run(steps.bedtools_intersect(bed, bcf)).read_text() == "one\t9\t10\n"
    assert list(genotypes(bench.run(steps.bedtools_intersect_variants(bcf, bcf)))) == [10]
    for nothing in (bench.bed("none.bed"), bench.vcf("x")):
        assert bench.run(steps.bedtools_intersect(bed, nothing)).read_text() == ""
        assert bench.run(steps.bedtools_intersect(bed, nothing, "outside")).read_text() == bed.path.read_text()


@pytest.mark.parametrize(
    ("keep", "expected"), [("shared", "one\t15\t20"), ("overlapping", "one\t10\t20"), ("outside", "one\t5\t15")]
)
def test_a_bed_is_intersected_with_a_gff_in_each_one_s_coordinates(bench, keep, expected):
    genes = lg.intervals(bench.write("g.gff3", "##gff-version 3\none\t.\tgene\t16\t30\t.\t+\t.\tID=g\n"))
    bed = bench.bed("a.bed", (5, 15), (10, 20))
    assert bench.run(steps.bedtools_intersect(bed, genes, keep)).read_text().splitlines() == [expected]
    found = lg.inspect(bench.run(steps.bedtools_intersect(genes, bed, "overlapping")))
    assert found["coordinates"].value == "1-based closed"


def test_variants_are_split_by_regions(bench):
    calls, regions = bench.vcf("x", "10 50 . 1/1", "11 50 . 1/1"), bench.bed("a.bed", (0, 10), (5, 10))
    kept = [bench.run(steps.bedtools_intersect_variants(calls, regions, keep)) for keep in ("overlapping", "outside")]
    assert [printed("bcftools", "query", "-f", "%POS\n", each) for each in kept] == [["10"], ["11"]]


# Refusals


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: steps.minimap2(lg.reads(b.reads().r1, organism="yeast"), b.ref), "need a preset"),
        (lambda b: steps.minimap2(b.reads(), b.ref, "map-ont"), "unrelated reads"),
        (lambda b: steps.minimap2(b.reads(), b.ref, sample="z"), "of 'a', not 'z'"),
        (lambda b: b.aligned(r"a\tPL:x"), "cannot hold a backslash"),
        (lambda b: steps.seqtk_sample(b.reads()), "either count= or fraction="),
        (lambda b: steps.seqtk_sample(b.reads(), fraction=50), "give count="),
        (lambda b: steps.seqtk_sample(b.reads(), count=0.5), "whole number"),
        (lambda b: steps.fastp(b.reads(), adapter="adapters.fa"), "A, C, G and T"),
        (lambda b: steps.samtools_merge([]), "empty list"),
        (lambda b: steps.bcftools_call(b.aligned(), b.ref, ploidy=4), "one of 1, 2"),
        (lambda b: steps.bcftools_call(lg.alignment(b.sam("x", [], 9, 5)), b.ref), "Sort it"),
        (lambda b: steps.bcftools_filter(b.called(), 20.05), "one decimal place"),
        (lambda b: steps.bcftools_consensus(b.called(), b.ref, b.second()), "different samples"),
        (lambda b: steps.bcftools_consensus(b.vcf("ab"), b.ref, b.second(), sample="a"), "of 'b', not 'a'"),
        (lambda b: steps.bedtools_intersect(b.bed("a.bed"), b.bed("b.bed"), "-wa"), "'overlapping'"),
    ],
)
def test_a_call_that_would_go_wrong_is_refused_before_anything_runs(tmp_path, monkeypatch, call, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(lg.LigaseError, match=message):
        lg.Pipeline([call(Bench(tmp_path))]).check()
