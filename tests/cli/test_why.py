import json

import pytest

PIPELINE = """
import ligase as lg

@lg.step
def keep(reads: lg.Reads, lines: int = lg.param("lines", 4)) -> lg.Reads:
    return lg.sh("head -n {lines} {reads} > {out}")

def count(path):
    return len(path.read_text())

@lg.step
def tally(kept: list[lg.Reads]) -> lg.File:
    def write(out):
        out.write_text(str([count(reads.path) for reads in kept]))
    return lg.write(write)

pipe = lg.Pipeline([tally([keep(reads) for reads in lg.samples("*.fq", organism="virus")])])
"""
RECORDS = ["@a\nAC\n+\nII\n", "@b\nGT\n+\nII\n"]


@pytest.fixture
def why(tmp_path, ligase):
    (tmp_path / "pipeline.py").write_text(PIPELINE)
    for sample in ("s1", "s2"):
        (tmp_path / f"{sample}.fq").write_text("".join(RECORDS))
    assert ligase("run").returncode == 0
    return lambda *words: ligase("why", *words)


def test_it_names_what_moved_once_for_all_the_samples_that_share_it(why, ligase, tmp_path):
    assert why("keep", "--set", "lines=8").stdout == "keep (s1, s2) will run:\n  `lines` 4 to 8\n"
    assert why("tally", "--set", "lines=8").stdout.startswith("tally may run:\n")
    (tmp_path / "pipeline.py").write_text(PIPELINE.replace("len(", "1 + len("))
    assert why("tally").stdout == "tally will run:\n  helper `count` changed\n"
    ligase("run")
    assert why("tally").stdout == "tally is up to date. It last ran because:\n  helper `count` changed\n"


def test_it_tells_a_new_order_from_new_content(why, tmp_path):
    (tmp_path / "s1.fq").write_text("".join(RECORDS[::-1]))
    (tmp_path / "s2.fq").write_text(RECORDS[0])
    steps = json.loads(why("keep", "--json").stdout)["steps"]
    assert {step["sample"]: step["reasons"] for step in steps} == {
        "s1": ["input `reads`: same records, new order or layout"],
        "s2": ["input `reads`: its content changed"],
    }
    assert why("keep", "--sample", "s2").stdout == "keep (s2) will run:\n  input `reads`: its content changed\n"


def test_a_wrong_step_or_sample_is_answered_with_the_right_ones(why):
    for words, hint in [(["kep"], "keep"), (["keep", "--sample", "s3"], "It has s1, s2")]:
        done = why(*words)
        assert done.returncode == 2
        assert hint in done.stderr
