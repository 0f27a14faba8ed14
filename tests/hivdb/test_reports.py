"""How a codon is read, on evidence made by hand. In HXB2, RT 103 is AAA (K), 184 is ATG (M) and 215 is ACC (T)."""

import pysam
import pytest

import ligase as lg
from ligase.hivdb.genes import GENES, hxb2
from tests.hivdb import making
from tests.hivdb.making import RT, record, site, whole_rt


@pytest.fixture
def read(tmp_path):
    def read(reads, sites="", **options):
        alignment = None if reads is None else making.bam(tmp_path / "s.bam", reads)
        return making.interpret(making.vcf(tmp_path / "s.vcf", sites), alignment, **options)

    return read


def call(row):
    return row["status"], row["level"], row["mutations"]


def test_the_threshold_is_reached_at_exactly_its_share(read):
    assert call(read(whole_rt(85) + whole_rt(15, at103="AAC"), site(103, 2, "C"))[0]["EFV"]) == (
        "assessed",
        "5",
        "K103N",
    )
    assert call(read(whole_rt(86) + whole_rt(14, at103="AAC"), site(103, 2, "C"))[0]["EFV"]) == ("assessed", "1", "")


def test_synonymous_codons_are_summed_before_the_threshold(read):
    reads = whole_rt(84) + whole_rt(8, at103="AAC") + whole_rt(8, at103="AAT")
    assert read(reads, site(103, 2, "C,T", ".\tAD\t84,8,8"))[0]["EFV"]["mutations"] == "K103N"


def test_two_changes_make_one_amino_acid_only_on_the_same_reads(read):
    sites = site(215, 0, "T") + site(215, 1, "A")
    assert read(whole_rt(50) + whole_rt(50, at215="TAC"), sites)[0]["AZT"]["mutations"] == "T215Y"
    assert read(whole_rt(50, at215="TCC") + whole_rt(50, at215="AAC"), sites)[0]["AZT"]["mutations"] == "T215N,T215S"


def test_a_codon_that_no_read_spans_is_read_base_by_base_with_a_note(read):
    cut, end = RT.base_of(215) + 1, RT.base_of(351)
    reads = (record(RT.start, hxb2()[RT.start : cut]) + record(cut, hxb2()[cut:end])) * 100
    report, notes = read(reads, site(215, 0, "T") + site(215, 1, "A") + site(215, 2, "T", ".\tAD\t95,5"))
    assert report["AZT"]["mutations"] == "T215N,T215S,T215Y"
    assert "1 of RT's 40 scored codons (215)" in notes["hiv-unphased"]


@pytest.mark.parametrize(
    ("reads", "sites"),
    [
        (whole_rt(55) + whole_rt(45, at184="GTG"), ""),
        (whole_rt(100, at184="GTG"), site(184, 0, "G", filter="bias")),
        (whole_rt(100), site(184, 0, "G")),
    ],
    ids=["dropped by a consensus caller", "filtered out", "not in the reads"],
)
def test_what_only_one_source_shows_is_neither_scored_nor_ruled_out(read, reads, sites):
    report, notes = read(reads, sites)
    assert (*call(report["3TC"]), report["3TC"]["highest"], report["3TC"]["unread"]) == (
        "indeterminate",
        "",
        "",
        "60",
        "184",
    )
    assert "M184V" in notes["hiv-disputed"]


def test_poor_bases_and_set_aside_reads_give_no_depth(read):
    bases = hxb2()[RT.start : RT.base_of(351)]
    poor = record(RT.start, bases, qualities="I" * 550 + "4" + "I" * (len(bases) - 551))
    report, notes = read(poor * 100 + "".join(whole_rt(100, flag) for flag in (0x100, 0x200, 0x400)))
    assert (call(report["3TC"]), call(report["EFV"])) == (("indeterminate", "", ""), ("assessed", "1", ""))
    assert "(184) did not reach a depth of 100" in notes["hiv-low-depth"]
    assert read(poor * 100, min_quality=19)[0]["3TC"]["level"] == "1"


def test_gene_coverage_counts_scored_codons(read):
    report, notes = read(whole_rt(100))
    assert {row["gene"]: row["status"] for row in report.values()} == {
        "RT": "assessed",
        **dict.fromkeys(["PR", "IN", "CA"], "not assessed"),
    }
    bases = hxb2()[RT.start : RT.base_of(40)] + hxb2()[RT.base_of(121) : RT.end]
    dropout = record(RT.start, bases, f"117M243D{len(bases) - 117}M") * 100
    report, notes = read(dropout)
    assert (report["AZT"]["status"], report["AZT"]["score"], report["AZT"]["level"]) == ("not assessed", "", "")
    assert "RT (19 of 40; 32 needed)" in notes["hiv-not-assessed"]
    assert read(dropout, gene_coverage=0.4)[0]["AZT"]["status"] == "indeterminate"


@pytest.mark.parametrize(
    ("evidence", "found"),
    [
        (".\tAD\t160,40", True),
        (".\tAD\t180,20", False),
        (".\tAD\t1,9", False),
        (".\tRO:AO\t160:40", True),
        ("DP4=80,80,20,20\tGT\t0", True),
        ("DP=200;AF=0.15\tGT\t.", True),
        ("DP=200;AF=0.1\tGT\t1", False),
        (f"I16=80,80,20,20{',0' * 12};QS=0.8,0.2\tGT\t.", True),
        (f"I16=99,99,1,1{',0' * 12};QS=0.99,0.01\tGT\t.", False),
        (".\tGT\t0/1", True),
        (".\tGT\t0/0", False),
    ],
)
def test_with_no_alignment_the_vcfs_mutations_are_scored_and_nothing_is_susceptible(read, evidence, found):
    report, notes = read(None, site(184, 0, "G", evidence))
    assert (report["3TC"]["level"] == "5") == found
    assert not any(row["level"] == "1" for name, row in report.items() if name not in ("3TC", "FTC"))
    assert "coverage=" in notes["hiv-no-alignment"]


@pytest.mark.parametrize(
    ("alt", "evidence", "status"),
    [
        (".", "DP4=55,55,45,45\tGT:AD\t0:110", "indeterminate"),
        ("<NON_REF>", ".\tGT:AD\t0:110,90", "indeterminate"),
        (".", "DP4=99,99,1,1\tGT:AD\t0:198", "assessed"),
    ],
)
def test_reads_that_a_consensus_caller_counts_and_does_not_name_are_not_wild_type(read, alt, evidence, status):
    sites = [site(at, offset, ".", ".\tAD\t200") for at in range(1, 351) for offset in range(3)]
    sites[3 * 183] = site(184, 0, alt, evidence)
    report, _ = read(None, "".join(sites))
    assert (report["3TC"]["status"], report["EFV"]["level"]) == (status, "1")


@pytest.mark.parametrize("errors", [0, 1])
def test_hxb2s_own_mutation_is_not_scored_where_the_reads_lack_it_and_the_vcf_is_silent(read, errors):
    gene = GENES["IN"]
    own, at = hxb2()[gene.start : gene.end], 3 * 231
    reads = record(gene.start, f"{own[:at]}G{own[at + 1 :]}") * 200 + record(gene.start, own) * errors
    assert call(read(reads)[0]["RAL"]) == ("indeterminate", "", "")


def test_an_off_codon_indel_in_a_vcf_is_placed(read):
    before = hxb2()[RT.base_of(67) + 1]
    assert "T69ins" in read(None, site(67, 1, before + "CAGTAG"))[0]["TDF"]["mutations"]
    assert "D67del" in read(None, site(66, 1, "A", length=4))[0]["TDF"]["mutations"]


def test_sam_and_cram_are_read_as_bam_is(read, tmp_path):
    expected = read(whole_rt(70) + whole_rt(30, at103="AAC"), site(103, 2, "C"))
    (reference := tmp_path / "ref.fa").write_bytes(lg.hivdb.HXB2.read_bytes())
    pysam.view("-C", "-T", str(reference), "-o", str(tmp_path / "s.cram"), str(tmp_path / "s.bam"), catch_stdout=False)
    for name in ("s.sam", "s.cram"):
        assert making.interpret(tmp_path / "s.vcf", tmp_path / name, reference) == expected


def test_damaged_or_pooled_inputs_are_refused(tmp_path):
    variants, whole = making.vcf(tmp_path / "s.vcf"), making.bam(tmp_path / "s.bam", whole_rt(100))
    (tmp_path / "cut.bam").write_bytes(whole.read_bytes()[:-28])
    pooled = making.bam(tmp_path / "two.bam", "", "@RG\tID:a\tSM:a\n@RG\tID:b\tSM:b\n")
    for inputs, says in [
        ((variants, tmp_path / "cut.bam"), "cut.bam: it lacks the end-of-file block"),
        ((variants, pooled), "two.bam holds 2 samples"),
        ((making.vcf(tmp_path / "two.vcf", samples="\tFORMAT\ta\tb"), whole), "two.vcf holds 2 samples"),
        ((making.vcf(tmp_path / "x.vcf", site(184, 0, "G").replace("\tA\t", "\tC\t")), whole), "REF at 3099 is C"),
    ]:
        with pytest.raises(lg.InputError, match=says):
            making.interpret(*inputs)


@pytest.mark.parametrize(
    ("bases", "says"),
    [(hxb2()[2084:5096], "is 3,012 bp, and integrase ends at 5,093"), (hxb2()[454:], "is not numbered as HXB2 is")],
    ids=["pol", "NC_001802"],
)
def test_a_reference_in_another_frame_is_refused_when_it_is_read(read, tmp_path, bases, says):
    (tmp_path / "ref.fa").write_text(f">{making.CONTIG}\n{bases}\n")
    with pytest.raises(lg.InputError, match=says):
        read(None, reference=tmp_path / "ref.fa")


def test_a_padded_slice_and_a_consensus_in_hxb2s_numbering_are_read(read, tmp_path, hiv):
    other = "".join((hiv / "reference/HXB2_x_ConsensusB.fasta").read_text().splitlines()[1:])
    for bases in ("N" * 2084 + hxb2()[2084:5096], other):
        (tmp_path / "ref.fa").write_text(f">{making.CONTIG}\n{bases}\n")
        report, _ = read(whole_rt(100, at103="AAC"), site(103, 2, "C"), reference=tmp_path / "ref.fa")
        assert report["EFV"]["mutations"] == "K103N"


@pytest.mark.parametrize("option", [{"mixture": 15}, {"mixture": 0}, {"depth": 0}, {"gene_coverage": "80%"}])
def test_a_threshold_that_cannot_be_meant_is_refused(read, option):
    with pytest.raises(lg.UsageError, match=f"{next(iter(option))}= takes a"):
        read(None, **option)
