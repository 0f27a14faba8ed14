import gzip

from hypothesis import given
from hypothesis import strategies as st

from ligase.formats.glance import first_reads
from ligase.formats.reading import Options
from ligase.formats.scanning import examine

RECORD = "@{}\nACGT\n+\nIIII\n"
FAULTS = ["", "", "", "@z\nAC\n+\nIIII\n", "@other\nA\n+\nI\n", "junk\n"]
MATE = st.tuples(st.sampled_from([0, 2, 2, 2, 5000]), st.sampled_from(FAULTS), st.sampled_from([bytes, gzip.compress]))


@given(st.lists(MATE, min_size=1, max_size=2))
def test_it_answers_only_as_the_full_reader_would(tmp_path, mates):
    paths = [tmp_path / str(n) for n in range(len(mates))]
    for path, (count, fault, pack) in zip(paths, mates, strict=True):
        path.write_bytes(pack(("".join(map(RECORD.format, range(count))) + fault).encode()))
    quick, full = first_reads(paths), examine(paths, "Reads", Options(sampling=True))
    if quick is None:
        assert (
            full.fault
            or full.scan.facts.mates
            or not all(count for count, _, _ in mates)
            or not full.scan.facts.complete
        )
    else:
        assert (quick, None) == (full.scan.facts, full.fault)
