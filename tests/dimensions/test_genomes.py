"""The comparison of contig lists, on the dictionaries of real genomes."""

import re
from itertools import permutations

import pytest

import ligase as lg
from ligase.dimensions import builds, genomes, naming
from ligase.dimensions.values import Genome
from tests.check.files import bam, join, problems

BUILDS = {
    "hg19": "human.hg19.genome hg19.chrom.sizes hg19.dict",
    "b37": "Homo_sapiens_assembly19.dict b37.chrom.sizes hg19.fa.fai human_b37.dict",
    "hs37d5": "hs37d5.dict 1kg_v37.chrom.sizes",
    "GRCh38": "GRCh38.ensembl-names.chrom.sizes hg38.analysisSet.fa.fai hg38.chrom.sizes hs38me_all_chr.dict hg38.dict",
    "T2T-CHM13": "T2T-CHM13v2.0.chrom.sizes",
    "mm10": "mm10.chrom.sizes gencode.vM8.chromsizes.txt",
    "mm39": "mm39.chrom.sizes",
}
BUILD_OF = {name: build for build, names in BUILDS.items() for name in names.split()}


@pytest.fixture(scope="module")
def dictionaries(data):
    found = {}
    for path in sorted(data.glob("formats/dictionaries/*/*")):
        pattern = r"^@SQ\tSN:(\S+)\tLN:(\d+)" if path.suffix == ".dict" else r"^(\S+)\s(\d+)"
        found[path.name] = {name: int(length) for name, length in re.findall(pattern, path.read_text(), re.MULTILINE)}
    assert len(found) == 28
    return found


def genome(contigs):
    return Genome(tuple((name, length, None) for name, length in contigs.items()), True)


def test_each_named_build_is_named_and_no_other_is(dictionaries):
    assert {name: builds.recognise(genome(each)) for name, each in dictionaries.items()} == {
        name: BUILD_OF.get(name) for name in dictionaries
    }


def test_references_of_different_builds_are_never_identical(dictionaries):
    known = {name: genome(contigs) for name, contigs in dictionaries.items()}
    for one, other in permutations(known, 2):
        if BUILD_OF.get(one, one) != BUILD_OF.get(other, other):
            assert genomes.compare(known[one], known[other], genomes.Relation.IDENTICAL), (one, other)


def test_alignments_to_different_builds_are_refused_with_the_builds_names(dictionaries):
    alignments = {name: lg.alignment(bam(f"{name}.bam", contigs)) for name, contigs in dictionaries.items()}
    for one, other in permutations(alignments, 2):
        mine, theirs = BUILD_OF.get(one, one), BUILD_OF.get(other, other)
        # hs37d5 is b37 and a decoy: alignments to the two agree on every contig that they share.
        if mine != theirs and {mine, theirs} != {"b37", "hs37d5"}:
            (problem,) = problems(join(alignments[one], alignments[other]))
            assert {side.build for side in problem.sides} == {BUILD_OF.get(one, ""), BUILD_OF.get(other, "")}


def test_an_alignment_to_hs37d5_is_not_contained_in_b37_though_the_reverse_is(dictionaries):
    decoyed, plain = genome(dictionaries["hs37d5.dict"]), genome(dictionaries["Homo_sapiens_assembly19.dict"])
    assert genomes.compare(decoyed, plain, genomes.Relation.CONTAINED) == ("missing", "has hs37d5", "does not")
    assert genomes.compare(plain, decoyed, genomes.Relation.CONTAINED) is None


@pytest.mark.parametrize("name", ["GRCh37_UCSC2ensembl", "GRCh38_UCSC2ensembl", "GRCm39_UCSC2ensembl"])
def test_names_are_restyled_as_the_published_maps_have_them(data, name):
    lines = (data / f"formats/contig-aliases/chrommappings/{name}.txt").read_text().splitlines()
    pairs = [line.split() for line in lines if len(line.split()) == 2 and not re.search(r"_(alt|fix|hap\d)\t", line)]
    assert len(pairs) > 50
    for ucsc, ensembl in pairs:
        assert naming.stem(ucsc) == naming.stem(ensembl)
        assert naming.restyle(ucsc, "Ensembl") == ensembl


def test_refseq_accessions_are_their_chromosomes(data):
    lines = (data / "formats/contig-aliases/chrommappings/GRCh38_RefSeq2UCSC.txt").read_text().splitlines()
    pairs = [line.split() for line in lines if line.startswith("NC_")]
    assert len(pairs) == 25
    assert [naming.restyle(accession, "UCSC") for accession, _ in pairs] == [name for _, name in pairs]
