import pytest

import ligase as lg
from ligase.check.checker import Checker
from ligase.graph.graph import Graph
from tests.check.files import HG19, align, bam, fasta, fastq, gather, join


@lg.step
def window(aln: lg.Alignment, contig: str = "chr1", size: int = 1) -> lg.Alignment:
    return lg.sh("true {out}")


def alignments(*samples):
    return [lg.alignment(bam(f"{n}.bam", HG19, sample=sample)) for n, sample in enumerate(samples)]


def labels(outputs):
    graph = Graph(outputs)
    return [graph.label(output.node) for output in outputs]


def test_a_label_is_the_sample_else_the_first_file_else_what_differs():
    one, two, again = alignments("s1", "s2", "s1")
    assert labels([window(one)]) == [None]
    assert labels([window(one), window(two)]) == ["s1", "s2"]
    assert labels([window(one), window(again)]) == ["0.bam", "2.bam"]
    assert labels([window(one, "chr1"), window(one, "chr2")]) == ["s1.chr1", "s1.chr2"]
    assert labels([window.named("next")(window(one, size=n)) for n in (1, 2)]) == ["s1.size=1", "s1.size=2"]


def test_a_pair_goes_by_both_its_samples_and_a_cohort_by_none():
    cohort = alignments(*"abcdefgh")
    assert labels([join(*cohort[:2]), join(*cohort[2:4])]) == ["a+b", "c+d"]
    halves = [gather(cohort[:4]), gather(cohort[4:])]
    assert labels(halves) == [None, None]
    assert [Graph(halves).unique_label(half.node) for half in halves] == ["1", "2"]


def test_a_call_is_about_the_narrowest_of_its_inputs():
    @lg.step
    def merge(items: list[lg.Alignment]) -> lg.Alignment: ...

    @lg.step
    def consensus(aln: lg.Alignment) -> lg.Reference: ...

    a, b, control = alignments("a", "b", "control")
    assert join(merge([a, b]), b).sample == "b"
    assert join(merge([a, b]), control).sample is None
    assert align(lg.reads(fastq("x.fq"), sample="x"), consensus(a)).sample == "x"


def test_outputs_may_be_nested_and_each_node_follows_what_it_needs():
    (aln,) = alignments("s1")
    first = window(aln)
    second = window(first)
    graph = Graph({"a": [second, (first, second)]})
    assert (graph.outputs, graph.nodes) == ([second, first], [first.node, second.node])


@pytest.mark.parametrize("outputs", [[], ["a.bam"], [window]])
def test_what_is_not_an_output_is_refused(outputs):
    with pytest.raises(lg.UsageError, match="outputs"):
        Graph(outputs)


def test_a_chain_longer_than_pythons_stack_and_a_very_long_list_are_checked():
    (last,) = alignments("s1")
    for _ in range(3000):
        last = window(last)
    assert Checker(Graph([last, gather([last, lg.reference(fasta(chr1=5))] * 50_000)])).problems()[0].step == "gather"
