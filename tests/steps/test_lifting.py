import random

import pytest

import ligase as lg
from tests.check.files import GRCH38, HG19, bam, bases, bed, fasta, gff, join, problems, refusal, text, vcf
from tests.steps.test_renaming import converted, rows

OLD = bases(300, 5)


def turned(sequence):
    return sequence.translate(str.maketrans("ACGT", "TGCA"))[::-1]


# The first third moves along by 10, the second is deleted, and the last becomes chr2, reversed.
NEW = {"chr1": "T" * 10 + OLD[:100], "chr2": turned(OLD[200:])}
CHAIN = "chain 9 chr1 300 + 0 100 chr1 110 + 10 110 1\n100\n\nchain 9 chr1 300 + 200 300 chr2 100 - 0 100 2\n100\n"


@pytest.fixture
def chain():
    return lg.file(text("a.chain", CHAIN))


def test_intervals_move_and_what_does_not_lift_is_counted_and_named(chain):
    old = bed(
        "a.bed", "chr1 210 220 r 0 +", "chr1 0 5 f 0 +", "chr1 150 160 x 0 +", "chr1 90 210 y 0 +", "chr9 0 5 z 0 +"
    )
    step = converted(lg.liftover(lg.intervals(old), chain))
    assert rows(step, 6) == ["chr1 10 15 f 0 +", "chr2 80 90 r 0 -"]
    assert str(step.notes[0]) == (
        "3 of 5 records did not lift: 1 absent from the new build (chr1:150-160); "
        "1 split or resized in the new build (chr1:90-210); 1 on a contig that the chain lacks (chr9:0-5)"
    )


def test_blocks_thick_parts_and_summits_go_with_their_interval(chain):
    gene = bed("a.bed", "chr1 200 260 g 0 + 205 250 0 2 10,20, 0,40,")
    assert rows(converted(lg.liftover(lg.intervals(gene), chain)), 12) == ["chr2 40 100 g 0 - 50 95 0 2 20,10, 0,50,"]
    peak = bed("b.bed", "chr1 200 260 p 0 . 5.5 -1 -1 3")
    assert rows(converted(lg.liftover(lg.intervals(peak), chain)), 10) == ["chr2 40 100 p 0 . 5.5 -1 -1 56"]


def test_every_lifted_variant_makes_the_same_haplotype_in_the_new_build(chain):
    choose, records = random.Random(1), []
    for at in [*range(3, 95, 2), *range(203, 295, 2)]:
        base = OLD[at - 1]
        ref, alt = choose.choice(
            [(base, turned(base)), (OLD[at - 1 : at + 2], base), (base, base + "GA"), (OLD[at - 1 : at + 1], "NN")]
        )
        records.append((at, ref, alt))
    calls = vcf("a.vcf", *(f"chr1 {at} {ref} {alt}" for at, ref, alt in records), samples=["s1"])
    ref = lg.reference(fasta(**NEW))
    lifted = lg.liftover(lg.variants(calls), chain, to=ref)
    step = converted(lifted)

    def applied(sequence, at, ref, alt):
        assert sequence[at - 1 :].startswith(ref)
        return sequence[: at - 1] + alt + sequence[at - 1 + len(ref) :]

    old = [(at, applied(OLD, at, ref, alt)) for at, ref, alt in records]
    expected = ["T" * 10 + each[:-200] if at < 100 else turned(each[200:]) for at, each in old]
    found = [(contig, int(at), ref, alt) for contig, at, _, ref, alt in map(str.split, rows(step, 5))]
    assert sorted(applied(NEW[contig], *rest) for contig, *rest in found) == sorted(expected)
    assert [row[:2] for row in found] == sorted(row[:2] for row in found)
    assert converted(join(lifted, ref))


def test_a_variant_whose_ref_has_changed_or_that_joins_two_places_does_not_lift(chain):
    calls = vcf("a.vcf", f"chr1 5 {turned(OLD[4])} {OLD[4]}", f"chr1 6 {OLD[5]} A[chr1:9[", f"chr1 7 {OLD[6]} N")
    step = converted(lg.liftover(lg.variants(calls), chain, to=lg.reference(fasta(**NEW))))
    assert rows(step, 2) == ["chr1 17"]
    assert "whose REF is not the new build's (chr1:5)" in str(step.notes[0])


def test_real_positions_lift_from_b37_to_grch38(data):
    # BRAF V600E, and the two APOE sites.
    sites = lg.intervals(bed("a.bed", "7 140453135 140453136", "19 45411940 45411941", "19 45412078 45412079"))
    lifted = lg.liftover(sites, data / "formats/chain/gatk/b37ToHg38.over.chain")
    assert rows(converted(lifted)) == ["chr19 44908683 44908684", "chr19 44908821 44908822", "chr7 140753335 140753336"]
    assert refusal(join(lifted, lg.alignment(bam("a.bam", HG19)))).title == "different genome builds"


def test_a_chain_for_other_builds_is_refused_as_the_step_is_called(data):
    with pytest.raises(lg.InputError, match=r"lifts from b37, and a\.vcf is on GRCh38"):
        lg.liftover(
            lg.variants(vcf("a.vcf", contigs=GRCH38)),
            data / "formats/chain/gatk/b37ToHg38.over.chain",
            lg.reference(fasta(chr1=5)),
        )


def test_a_chain_to_another_reference_is_refused(chain):
    with pytest.raises(lg.InputError, match="lifts to a chr1 of 110 bp"):
        lg.liftover(lg.intervals(bed("a.bed", "chr1 0 5")), chain, to=lg.reference(fasta(chr1=300)))


def test_the_result_is_known_to_be_on_the_new_reference_before_it_exists(chain):
    lifted = lg.liftover(lg.variants(vcf("a.vcf", contigs={"chr1": 300})), chain, to=lg.reference(fasta(**NEW)))
    assert problems(lifted) == []
    assert refusal(join(lifted, lg.reference(fasta("old.fa", chr1=OLD)))).dimension == "reference"


def test_a_gff_or_variants_with_no_reference_cannot_be_lifted(chain):
    assert refusal(lg.liftover(lg.intervals(gff("a.gff3", "chr1 1 5")), chain)).dimension == "coordinates"
    with pytest.raises(lg.UsageError, match="pass to="):
        lg.liftover(lg.variants(vcf("a.vcf")), chain)


@pytest.mark.parametrize(
    "saved", [CHAIN.replace("\n", "\r\n"), "\ufeff# made today\n" + CHAIN.replace(" ", "\t").strip()]
)
def test_a_chain_is_read_however_it_was_saved(saved):
    assert rows(converted(lg.liftover(lg.intervals(bed("a.bed", "chr1 0 5")), text("a.chain", saved)))) == [
        "chr1 10 15"
    ]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CHAIN[:-4], "line 4: it ends in the middle"),
        (CHAIN.replace("\n100\n\n", "\n99\n\n"), "line 2: the chain's blocks"),
        ("", "no chain"),
        ("<html>", "line 1"),
    ],
)
def test_a_damaged_chain_is_refused_with_its_line(saved, cause):
    with pytest.raises(lg.InputError, match=cause):
        lg.liftover(lg.intervals(bed("a.bed", "chr1 0 5")), text("a.chain", saved))


def test_a_chain_whose_lines_end_in_cr_alone_is_refused_for_that():
    with pytest.raises(lg.LigaseError, match="CR"):
        lg.liftover(lg.intervals(bed("a.bed", "chr1 0 5")), text("a.chain", CHAIN.replace("\n", "\r")))


def test_a_structural_variant_spans_its_svlen_and_a_telomere_does_not_lift(chain):
    sizes = ("DEL", 95), ("DEL", -96), ("INS", 150)
    records = [(0, "N", "<DEL>", "."), *((5, OLD[4], f"<{kind}>", f"SVLEN={size}") for kind, size in sizes)]
    header = "##fileformat=VCFv4.4\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    calls = text("a.vcf", header + "".join(f"chr1\t{at}\t.\t{r}\t{a}\t.\t.\t{info}\n" for at, r, a, info in records))
    new = text("new.fa", "".join(f">{name}\n{sequence}\n" for name, sequence in NEW.items()))
    step = converted(lg.liftover(lg.variants(calls), chain, to=lg.reference(new)))
    assert [row.split()[-1] for row in rows(step, 8)] == ["SVLEN=95", "SVLEN=150"]
    assert "1 at a telomere" in str(step.notes[0])
    assert "1 partly absent" in str(step.notes[0])


def test_a_bedpe_record_is_not_lifted_by_one_end(chain):
    step = converted(lg.liftover(lg.intervals(bed("a.bed", "chr1 0 5 chr1 20 25")), chain))
    assert rows(step, 6) == []
    assert "1 that join two places" in str(step.notes[0])
