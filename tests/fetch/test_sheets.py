import threading

import pytest

import ligase as lg
from ligase.fetch import archives, http, pinned
from tests.fetch.archives import REPORT, Reply, fastq, report


@pytest.fixture
def load(project):
    return lambda text: lg.sample_sheet(project.write("samples.csv", text), organism="HIV-1")


def test_runs_urls_and_files_may_share_a_sheet(archive, project, load):
    pair, single = archive.run("SRR1000001", "", "_1", "_2"), archive.run("ERR1000002", "")
    archive.run("SRR1000003", "_1", "_2")
    urls = [archive.serve(f"/{mate}.fq", fastq(mate)) for mate in "12"]
    project.write("own.fq", fastq("own").decode())
    cohort = load(
        "sample,fastq_1,fastq_2,site\n"
        f"a,sra:SRR1000001,,x\nown,own.fq,,y\nb,ERR1000002,NA,z\nc,{urls[0]},{urls[1]},x\na,SRR1000003,,x\n"
    )
    assert cohort.ids == ["a", "own", "b", "c"]
    assert [(each.paired, len(each.lanes), each.meta) for each in cohort] == [
        (True, 2, {"site": "x"}),
        (False, 1, {"site": "y"}),
        (False, 1, {"site": "z"}),
        (True, 1, {"site": "x"}),
    ]
    assert cohort["a"].lanes[0].r1.read_bytes() == list(pair.values())[1]
    assert [cohort["b"].path.read_bytes()] == list(single.values())
    assert cohort["c"].r2.read_bytes() == fastq("2") and "organism" in cohort["c"].declared
    assert [note.code for note in cohort["a"].notes] == ["unpaired-left-out"]


@pytest.mark.parametrize("column", ["run_accession", "Run", "SRA"])
def test_a_column_of_runs_is_fetched_unless_there_are_files_beside_it(archive, project, load, column):
    archive.run("SRR1000001", "_1", "_2")
    project.write("own.fq", fastq("own").decode())
    assert load(f"sample,{column},fastq_1\na,SRR1000001,own.fq\n")["a"].meta == {column: "SRR1000001"}
    assert not archive.seen
    assert load(f"sample,{column}\na,SRR1000001\n")["a"].paired
    with pytest.raises(lg.InputError, match="needs the column `sample`, and `fastq_1`"):
        load(f"sample,{column},files\na,7,own.fq\n")


def test_a_digest_column_pins_rows_and_is_no_part_of_meta(archive, load, capsys):
    archive.run("SRR1000001", "_1", "_2")
    digest = lg.hash(load("sample,fastq_1\na,SRR1000001\n")["a"].paths).canonical
    assert f"row 2  {digest}  sra:SRR1000001" in capsys.readouterr().err
    assert load(f"sample,fastq_1,digest\na,SRR1000001,{digest}\n")["a"].meta == {}
    with pytest.raises(lg.InputError, match=f"(?s)row 2, column `fastq_1`: sra:SRR1000001 does not mean.*{digest}"):
        load(f"sample,fastq_1,digest\na,SRR1000001,{'0' * 64}\n")


def test_an_alignment_may_be_a_url(archive, load):
    url = archive.serve("/a.sam", "@SQ\tSN:c\tLN:9\nr\t0\tc\t1\t9\t2M\t*\t0\t0\tAC\tII\n")
    [alignment] = load(f"sample,bam\na,{url}\n")
    assert (alignment.kind, alignment.sample, alignment.shown) == ("Alignment", "a", url)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,gone.fq,", "row 3, column `fastq_1`: cannot read .*gone.fq"),
        ("b,sra:PRJNA1,", "row 3, column `fastq_1`: sra:PRJNA1 is not a run"),
        ("b,SRR1000002,own.fq", "row 3, column `fastq_2`: one mate is a local file and the other is not"),
        ("b,SRR1000002,SRR1000002", "row 3, column `fastq_1`: a run gives both its mates"),
        (",SRR1000002,", "row 3, column `sample`: the cell is empty"),
    ],
)
def test_a_slip_in_any_row_is_reported_before_any_download(archive, load, row, message):
    with pytest.raises(lg.InputError, match=message):
        load(f"sample,fastq_1,fastq_2\na,SRR1000001,\n{row}\n")
    assert not archive.seen


def test_every_bad_run_is_named_and_the_good_ones_are_kept(archive, load):
    archive.run("SRR1000001", "_1", "_2")
    archive.run("SRR1000002", "")
    with pytest.raises(lg.InputError) as refused:
        load("sample,run\na,SRR1000001\nb,SRR1000009\na,SRR1000001\na,SRR1000002\n")
    unknown, twice, unpaired = str(refused.value).splitlines()
    assert "row 3, column `run`: cannot fetch sra:SRR1000009: ENA lists no such run" in unknown
    assert "row 4, column `run`: a duplicate of row 2" in twice and "SRR1000002 is not a pair" in unpaired
    assert len(archive.asked(".fastq.gz")) == 3


def test_a_cohort_downloads_in_parallel_and_takes_turns_at_the_archive(archive, load, monkeypatch):
    together, turns = threading.Barrier(pinned.AT_ONCE), []
    book = http._book
    monkeypatch.setattr(http, "_book", lambda url, interval: turns.append(interval) or book(url, interval))
    runs = [f"SRR100000{n}" for n in range(pinned.AT_ONCE)]
    for run in runs:
        [(path, content)] = archive.run(run, "").items()
        archive.serve(path, lambda _, content=content: (together.wait(30), content)[1])
    assert len(load("sample,run\n" + "".join(f"{run},{run}\n" for run in runs))) == len(runs)
    assert turns == [archives._ENA_INTERVAL] * len(archive.seen) and archives._ENA_INTERVAL > 1 / 50


def test_a_429_in_a_cohort_is_waited_out(archive, load):
    for run in ("SRR1000001", "SRR1000002"):
        archive.run(run, "")
    busy = Reply(status=429, headers={"Retry-After": "0.05"})
    archive.serve(REPORT, busy, busy, lambda seen: report(archive.runs[seen.params["accession"]]))
    assert load("sample,run\na,SRR1000001\nb,SRR1000002\n").ids == ["a", "b"]


def test_an_archive_that_is_down_is_not_asked_for_every_row(archive, load):
    archive.serve(REPORT, Reply(status=503))
    with pytest.raises(lg.InputError, match="answered 503"):
        load("sample,run\n" + "".join(f"s{n},SRR{1000000 + n}\n" for n in range(200)))
    assert len(archive.seen) <= 2 * pinned.AT_ONCE * http.ATTEMPTS
