"""ASI2 beyond what HIVdb uses, and where rules come from."""

import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import ligase as lg
from ligase.hivdb import score, versions

LEVELS = "".join(
    f"<LEVEL_DEFINITION><ORDER>{n}</ORDER><ORIGINAL>{name}</ORIGINAL></LEVEL_DEFINITION>"
    for n, name in enumerate(["S", "I", "R"], 1)
)


@pytest.fixture
def algorithm(tmp_path):
    def write(*rules):
        body = "".join(f"<RULE><CONDITION>{each}</CONDITION><ACTIONS>{does}</ACTIONS></RULE>" for each, does in rules)
        (tmp_path / "own.xml").write_text(
            f"<ALGORITHM><ALGNAME>Own</ALGNAME><ALGVERSION>1</ALGVERSION><DEFINITIONS>{LEVELS}"
            "<GENE_DEFINITION><NAME>RT</NAME><DRUGCLASSLIST>NRTI</DRUGCLASSLIST></GENE_DEFINITION>"
            "<DRUGCLASS><NAME>NRTI</NAME><DRUGLIST>AZT</DRUGLIST></DRUGCLASS></DEFINITIONS>"
            f"<DRUG><NAME>AZT</NAME>{body}</DRUG></ALGORITHM>"
        )
        return tmp_path / "own.xml"

    return write


@pytest.mark.parametrize(
    ("condition", "meets", "fails"),
    [
        ("41L OR (67N AND 70R)", "67N 70R", "67N"),
        ("T215FY AND NOT 184VI", "215F", "215F 184I"),
        ("215Y AND EXCLUDE 184V", "215Y", "215Y 184V"),
        ("215(NOT FY)", "215S", "215Y"),
        ("215(NOT FY)", "215YS", "41L"),
        ("NOT 41L", "67N", "41L"),
        ("SELECT ATLEAST 2 FROM (41L, 67N, 69i)", "41L 69ins", "41L"),
        ("SELECT EXACTLY 1 FROM (41L, 67N)", "41L", "41L 67N"),
        ("SELECT NOTMORETHAN 1 FROM (41L, 67N)", "70R", "41L 67N"),
        ("SELECT ATLEAST 1 AND NOTMORETHAN 2 FROM (41L, 67N, 70R)", "41L 70R", "41L 67N 70R"),
        ("SELECT ATLEAST 2 OR NOTMORETHAN 0 FROM (41L, 67N)", "70R", "41L"),
    ],
)
def test_a_rule_that_names_a_level(algorithm, condition, meets, fails):
    path = algorithm((condition, "<LEVEL>3</LEVEL>"), ("41L", '<COMMENT ref="x"/>'))
    found = [score([f"RT:{each}" for each in case.split()], path)["AZT"] for case in (meets, fails)]
    assert [(each.level, each.score) for each in found] == [(3, None), (1, None)]


def test_a_drugs_own_scale_with_fractions_and_the_worst_of_its_rules(algorithm):
    scale = "<SCORERANGE>(-INF TO 0.3 => 1, 1 TO 1.5 => 2, 2 TO INF => 3)</SCORERANGE>"
    path = algorithm(("SCORE FROM (41L => 0.1, 67N => 0.2, 70R => 0.5)", scale), ("151M", "<LEVEL>3</LEVEL>"))
    found = [score(case, path)["AZT"] for case in ("RT:41L RT:67N", "RT:70R", "RT:151M", "RT:151X")]
    assert [(each.score, each.level) for each in found] == [(0.3, 1), (0.5, 2), (0, 3), (0, 1)]
    assert found[-1].status == "indeterminate"


@pytest.mark.parametrize(
    ("condition", "action", "says"),
    [
        ("41L AND", "<LEVEL>3</LEVEL>", "drug AZT: expected a mutation, such as 184VI, at its end"),
        ("41L 67N", "<LEVEL>3</LEVEL>", "expected nothing more at '67N'"),
        ("41L AND 67N OR 70R", "<LEVEL>3</LEVEL>", "expected brackets"),
        ("(" * 999 + "41L", "<LEVEL>3</LEVEL>", "levels of nesting"),
        ("41L", "<LEVEL>4</LEVEL>", "level 4 has no <LEVEL_DEFINITION>"),
        ("41L", "<GRADE>4</GRADE>", "has no <SCORERANGE>, <LEVEL> or <COMMENT>"),
        ("SCORE FROM (41L => 5)", "<SCORERANGE><USE_GLOBALRANGE/></SCORERANGE>", "lacks <DEFINITIONS/GLOBALRANGE>"),
        ("41L", "<LEVEL>", "it is not XML .*line 1"),
    ],
    ids=range(8),
)
def test_what_is_not_understood_is_refused(algorithm, condition, action, says):
    with pytest.raises(lg.InputError, match=f"own.xml as ASI2 rules: .*{says}"):
        score([], algorithm((condition, action)))


def test_names_of_versions():
    assert lg.hivdb.load("HIVDB_10.1") is lg.hivdb.load(10.1) is lg.hivdb.load()
    with pytest.raises(lg.UsageError, match=r"no HIVdb version 9\.4 here"):
        lg.hivdb.load("9.4")
    with pytest.raises(lg.InputError, match="no such file"):
        lg.hivdb.load("missing.xml")


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder that a loopback server offers in place of the real source."""
    (folder := tmp_path / "served").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(versions, "SOURCE", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "*")
        yield folder
        server.shutdown()


@pytest.mark.parametrize("version", versions.PINNED)
def test_a_pinned_version_is_downloaded_once_and_again_if_its_copy_is_damaged(served, hiv, tmp_path, version):
    name = f"HIVDB_{version}.xml"
    (served / name).symlink_to(hiv / "algorithms" / name)
    assert lg.hivdb.load(version).version == version
    (tmp_path / "cache/ligase/hivdb" / name).write_text("damaged")
    assert lg.hivdb.load(version).version == version
    (served / name).unlink()
    assert lg.hivdb.load(version).version == version


def test_replay_downloads_no_rules(served):
    lg.configure(remote="replay")
    try:
        with pytest.raises(lg.InputError, match="replay asks for nothing"):
            lg.hivdb.load("9.8")
    finally:
        lg.configure(remote=None)


def test_a_download_that_fails_or_is_another_file_is_refused_and_not_kept(served, hiv, tmp_path):
    with pytest.raises(lg.InputError, match=r"cannot download HIVdb 9\.8 .*404.* give its path"):
        lg.hivdb.load("9.8")
    (served / "HIVDB_9.8.xml").symlink_to(hiv / "algorithms/HIVDB_10.2.xml")
    with pytest.raises(lg.InputError, match=r"is not HIVdb 9\.8: its SHA-256 is 4676d08a"):
        lg.hivdb.load("9.8")
    assert not (tmp_path / "cache").exists()
