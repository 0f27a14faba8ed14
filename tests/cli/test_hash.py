import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.formats import making, model

COMMAND = [sys.executable, "-m", "ligase"]
BAM = making.bam(making.many_reads(8000))
SAM = b"@SQ\tSN:c\tLN:9\n" + b"r\t0\tc\t1\t60\t1M\t*\t0\t0\tA\tI\n" * 100_000
BED = b"c\t1\t2\n"


@pytest.fixture(autouse=True)
def files(tmp_path):
    contents = {
        "a.bam": making.bgzf(BAM),
        "a.bed": BED,
        "bad.bed": BED + b"c\n",
        "r.fq": b"@a\nA\n+\nI\n",
        "empty": b"",
    }
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)


def test_a_line_a_file_and_nothing_is_left_behind(ligase, tmp_path):
    before = set(os.listdir(tmp_path))
    done = ligase("hash", "a.bam", "--jobs", "2", "a.bed", "--sort-memory", "8M")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == f"{model.bam(BAM)[0]}  a.bam\n{model.bed(BED)[0]}  a.bed\n"
    assert set(os.listdir(tmp_path)) == before


def test_json_has_the_documented_fields(ligase):
    sound, bad = json.loads(ligase("hash", "--json", "a.bed", "bad.bed").stdout)
    digest = model.bed(BED)[0]
    assert sound == {
        "path": "a.bed",
        "kind": "Intervals",
        "form": "canonical",
        "canonical": digest,
        "records": 1,
        "notes": [],
    }
    assert (bad["form"], bad["records"]) == ("bytes", None)
    assert "line 2: it has fewer than 3 columns" in bad["notes"][0]


def test_a_fallback_is_said_beside_the_digest(ligase):
    done = ligase("hash", "bad.bed", "empty")
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 2)
    assert "note: bad.bed: hashed as its bytes" in done.stderr
    assert done.stderr.endswith("it is empty\n")


def test_paired(ligase):
    read = b"@a\nA\n+\nI\n"
    assert ligase("hash", "--paired", "r.fq", "r.fq").stdout == f"{model.fastq(read, read)[0]}  r.fq r.fq\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("hash nowhere.bam", "cannot read nowhere.bam: there is no such file"),
        ("hash --kind Variants a.bam", "cannot read a.bam as Variants: it holds Alignment (BAM), not VCF or BCF"),
        ("hash --kind alignment empty", "cannot read empty as Alignment: it is empty"),
        ("hash --kind Reads .", "cannot read .: it is a folder"),
        ("hash --kind Tree a.bed", "there is no kind called 'Tree'"),
        ("hash --jobs 0 a.bed", "at least 1"),
        ("hash --sort-memory lots a.bed", "'lots' is not a size"),
        ("hash --sort-memory 1K a.bed", "at least 4M"),
        ("hash --reference none.fa a.bam", "cannot read none.fa"),
        ("hash --paired r.fq", "r.fq has no mate"),
        ("hash - -", "only once"),
        ("diff a.bed", "diff compares two files"),
        ("diff a.bed nowhere", "cannot read nowhere"),
    ],
)
def test_a_wrong_call_gets_a_message(ligase, arguments, message):
    done = ligase(*arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: ")
    assert message in done.stderr


def test_one_missing_file_does_not_stop_the_others(ligase):
    done = ligase("hash", "nowhere", "a.bed")
    assert (done.returncode, done.stdout.split()[1:]) == (2, ["a.bed"])


def test_any_name_stays_on_one_line(ligase, tmp_path):
    for name in ("-dash", "two\nlines"):
        (tmp_path / name).write_bytes(BED)
    digest = model.bed(BED)[0]
    assert ligase("hash", "--", "-dash", "two\nlines").stdout == f"{digest}  -dash\n\\{digest}  two\\nlines\n"


@pytest.mark.parametrize(
    "data",
    [
        making.bgzf(BAM),
        making.bgzf(BAM)[:-28],
        SAM,
        making.members(SAM, 10**6),
        b"@SQ\tLN:x\n" + SAM,
        making.members(BED * 10**5, 10**5),
    ],
    ids=["bam", "cut bam", "sam", "gzipped sam", "bad sam", "bed"],
)
def test_a_pipe_hashes_as_a_file_does(ligase, tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    script = '"$@" hash file; cat file | "$@" hash - ; "$@" hash <(cat file); "$@" hash - < file'
    done = subprocess.run(["bash", "-ec", script, "-", *COMMAND], cwd=tmp_path, capture_output=True, timeout=60)
    digests = [line.split()[0] for line in done.stdout.splitlines()]
    assert (len(digests), len(set(digests))) == (4, 1), done.stderr


@pytest.mark.parametrize("data", [BED * 10**6, SAM * 2], ids=["bed", "sam"])
@pytest.mark.parametrize(("number", "said"), [(signal.SIGINT, b"interrupted\n"), (signal.SIGTERM, b"")])
def test_a_signal_ends_a_hash_that_is_waiting_on_a_pipe(tmp_path, data, number, said):
    spill = tmp_path / "spill"
    spill.mkdir()
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "env": {**os.environ, "TMPDIR": str(spill)}}
    with subprocess.Popen([*COMMAND, "hash", "--jobs=3", "--sort-memory=4M", "-"], **pipes) as process:
        process.stdin.write(data)  # returns only once the command is reading
        process.stdin.flush()
        process.send_signal(number)
        assert (process.wait(60), process.stderr.read()) == (128 + number, said)
    assert os.listdir(spill) == []


def test_mates_from_one_writer_do_not_block_one_thread(tmp_path):
    read = b"@r\n" + b"A" * 100 + b"\n+\n" + b"I" * 100 + b"\n"
    (tmp_path / "reads").write_bytes(read * 30_000)
    script = 'mkfifo one two; tee one < reads > two & "$@" hash --jobs=1 --paired two one'
    done = subprocess.run(["bash", "-ec", script, "-", *COMMAND], cwd=tmp_path, capture_output=True, timeout=60)
    assert done.stdout.split()[0].decode() == model.fastq(read * 30_000, read * 30_000)[0]


def test_long_work_shows_a_bar_on_a_terminal():
    terminal, its_end = pty.openpty()
    os.set_blocking(terminal, False)
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": {**os.environ, "TERM": "xterm"}}
    with subprocess.Popen([*COMMAND, "hash", "-"], stderr=its_end, **options) as process:
        shown = b""
        for _ in range(20_000):
            process.stdin.write(b"c\t1\t2\t" + b"x" * 10**6 + b"\n")
            with suppress(BlockingIOError):
                shown += os.read(terminal, 1 << 16)
            if b"B/s" in shown:
                break
        assert process.communicate()[0].endswith(b"  -\n")
    os.close(terminal)
    os.close(its_end)
    assert b"B/s" in shown


def test_diff_exits_1_only_on_a_difference_in_meaning(ligase):
    same = ligase("diff", "a.bed", "-", input="# a comment\nc\t1\t2\n")
    assert (same.returncode, same.stdout.splitlines()[0]) == (0, "same meaning")
    different = ligase("diff", "--json", "a.bed", "-", input="c\t1\t3\n")
    assert different.returncode == 1
    assert json.loads(different.stdout)["examples"] == [{"name": "c:1", "a": {"end": "2"}, "b": {"end": "3"}}]


def test_hashing_a_bam_loads_no_heavy_library(tmp_path):
    code = "import sys, ligase.cli.main as m; m.main(['hash', 'a.bam']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True).stdout.split()
    assert "blake3" in loaded
    assert not {"numpy", "pysam", "rich", "apsw", "ligase.dimensions.values"} & set(loaded)
