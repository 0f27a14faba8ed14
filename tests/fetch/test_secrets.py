import base64
import logging
import traceback

import pytest

import ligase as lg
from tests.fetch.archives import Reply, fasta, fastq

SECRET = "s3cr3t+k/ey-0123456789"
MARK = "0123456789"
"""The part of it that every encoding leaves alone."""
WAYS = {
    "header": 'URL, headers={"Authorization": f"Bearer {KEY}"}',
    "own header": 'URL, headers={"X-Lab": "{k}"}, secrets={"k": KEY}',
    "named header": 'URL, headers={"X-Lab": KEY}, secrets=["X-Lab"]',
    "parameter": 'URL, secrets={"k": KEY}',
    "named parameter": 'URL, {"k": KEY}, secrets=["k"]',
    "known parameter": 'URL, {"apiKey": KEY}',
    "in the URL": 'f"{URL}?access_token={quote(KEY)}"',
    "login": 'URL.replace("//", f"//me:{quote(KEY, safe=str())}@")',
    "body": 'URL, body={"login": {"with": "{k}"}}, secrets={"k": KEY}',
    "known field": 'URL, body={"login": {"password": KEY}}',
    "form": 'URL, body=f"q=1&client_secret={quote(KEY)}"',
}
PIPELINE = """
    from urllib.parse import quote
    URL, KEY = {url!r}, {key}

    @lg.step
    def copy(reply: lg.Json) -> File:
        return lg.sh("cat {{reply}} > {{out}}")

    pipe = lg.Pipeline([copy(lg.query({arguments}))])
"""


def said(seen):
    """All of a request, as a careless server repeats it."""
    login = seen.headers.get("authorization", "").partition("Basic ")[2]
    return f"{seen.target} {seen.headers} {seen.body} {base64.b64decode(login)}"


@pytest.mark.parametrize("arguments", WAYS.values(), ids=WAYS)
def test_a_secret_is_sent_and_is_written_nowhere(archive, project, arguments, caplog, capsys):
    caplog.set_level(logging.DEBUG)
    refusal = lambda seen: Reply(said(seen), 401)  # noqa: E731
    url = archive.serve("/q", refusal, lambda seen: Reply({"you": said(seen)}, headers={"X-Echo": "ratelimit7"}))
    project.pipeline(PIPELINE.format(url=url, key=repr(SECRET), arguments=arguments))
    with pytest.raises(lg.InputError) as refused:
        project.load()
    methods = project.load().methods()
    methods.bundle("bundle")
    methods.crate("crate")
    assert MARK in said(archive.seen[-1])
    shown = [*traceback.format_exception(refused.value), caplog.text, *capsys.readouterr(), methods.html()]
    assert MARK not in " ".join([*shown, repr(methods.report.remote)])
    for path in project.folder.rglob("*"):
        if path.is_file() and path != project / "pipeline.py":
            assert MARK.encode() not in path.read_bytes() and b"ratelimit7" not in path.read_bytes(), path

    archive.stop()
    project.pipeline(PIPELINE.format(url=url, key='"another-persons-key"', arguments=arguments))
    assert project.run().remote[0].outcome == "replayed"


def test_a_record_replays_with_no_key_and_a_request_is_not_sent_without_one(archive):
    archive.serve(f"/v1/key{MARK}/q", [1])
    url = f"{archive.url}/v1/{{k}}/q"
    assert lg.query(url, secrets={"k": f"key{MARK}"}).shown == url
    assert lg.query(url, secrets={"k": None}).value == [1]
    with pytest.raises(lg.InputError, match="the secret `k` has no value"):
        lg.query(url, {"page": 2}, secrets={"k": None})


@pytest.mark.parametrize("key", [SECRET, "abc12"])
def test_a_link_that_repeats_the_key_can_still_be_followed(archive, key):
    url = archive.serve("/q", lambda seen: {"next": f"{archive.url}{seen.target}&page=2", "gene": "abc12"})
    first = lg.query(url, secrets={"k": key})
    assert first.value == {"next": f"{url}?k={{k}}&page=2", "gene": "abc12"}
    assert first.notes == (lg.Note("secret-in-reply", "k"),)
    lg.query(first.value["next"], secrets={"k": key})
    assert archive.seen[-1].params == {"k": key, "page": "2"}


def test_what_may_be_a_secret_tells_requests_apart_and_is_not_written(archive, project):
    url = archive.serve("/q", [1], [2])
    replies = [lg.query(url, {"token": f"{MARK}{page}"}, {"key": f"{MARK}{page}"}) for page in (1, 2)]
    assert [reply.value for reply in replies] == [[1], [2]]
    assert project.sql("select distinct locator, sent from fetched") == [(f"{url}?token=***", '{"key":"***"}')]


@pytest.mark.parametrize("name", ["token", "api_key"])
def test_a_link_that_repeats_an_unnamed_key_is_recorded_without_it_and_followed_with_it(archive, project, name):
    url = archive.serve("/q", lambda seen: {"next": f"{archive.url}{seen.target}&page=2"})
    arguments = f'lg.query(URL, {{"{name}": KEY}}).value["next"]'
    project.pipeline(PIPELINE.format(url=url, key=repr(SECRET), arguments=arguments)).load().methods().bundle("bundle")
    assert [seen.params for seen in archive.seen] == [{name: SECRET}, {name: SECRET, "page": "2"}]
    written = [project / ".ligase/provenance.sqlite", *project.folder.glob("bundle/**/*.*")]
    assert not any(MARK.encode() in path.read_bytes() for path in written)
    assert {each.outcome for each in project.run().remote} == {"replayed"}


def test_a_signed_url_is_one_source_however_it_is_signed(archive, project, capsys):
    url = archive.serve("/a.fq", fastq("a"))
    for date in ("20261022T000000Z", "20261029T000000Z"):
        assert lg.remote(f"{url}?X-Amz-Date={date}&X-Amz-Signature={MARK}{date}", lg.Reads).shown == url
    assert len(archive.seen) == 1 and MARK in archive.seen[0].target
    assert MARK not in f"{capsys.readouterr()} {project.sql('select * from fetched')}"


@pytest.mark.parametrize("arguments", WAYS.values(), ids=WAYS)
def test_a_secret_goes_to_no_other_host(archive, web, project, arguments):
    other = web.server()
    there = other.serve("/b", [1])
    url = archive.serve("/a", lambda seen: Reply(status=307, headers={"Location": "/again" + seen.target[2:]}))
    archive.serve("/again", lambda seen: Reply(status=307, headers={"Location": there + seen.target[6:]}))
    project.pipeline(PIPELINE.format(url=url, key=repr(SECRET), arguments=arguments))
    if "body=" in arguments:
        with pytest.raises(lg.InputError, match="which would be sent a secret"):
            project.load()
    else:
        project.load()
    assert MARK in said(archive.asked("/again")[0])
    assert [MARK in said(seen) for seen in other.seen] == [False] * ("body=" not in arguments)


@pytest.mark.parametrize(
    "options",
    [{"secrets": [SECRET]}, {"secrets": {"k": SECRET.encode()}}, {"headers": {"X-Key": f"{SECRET}\nHost: b"}}],
    ids=["a value for a name", "bytes", "a line break"],
)
def test_a_wrong_call_does_not_quote_the_secret(archive, options):
    with pytest.raises(lg.UsageError) as refused:
        lg.query(archive.serve("/q", [1]), **options)
    assert MARK not in str(refused.value) and not archive.seen


def published(project):
    """All that a write-up sends out."""
    methods = project.load().methods()
    methods.bundle("out/bundle")
    methods.crate("out/crate")
    files = {str(path): path.read_text() for path in (project / "out").rglob("*") if path.is_file()}
    return files | {"page": methods.html(), "text": str(methods)}


TYPED = {
    "JSON as text": """URL, body='{"q": 1, "api_key": "%s"}'""",
    "GraphQL": """URL, body={"query": '{ genes(apiKey: "%s") { id } }'}""",
    "after a semicolon": 'URL + "?type=json;api_key=%s"',
    "JSON in a parameter": """URL, {"q": '{"password": "%s"}'}""",
    "in an f-string": 'f"{URL}?api_key=%s"',
    "perhaps one": 'URL, {"token": "%s"}',
    "encoded login": 'URL, headers={"Authorization": "Basic " + __import__("base64").b64encode(b"me:%s").decode()}',
}


@pytest.mark.parametrize("arguments", TYPED.values(), ids=TYPED)
def test_a_key_typed_into_the_pipeline_stays_behind_and_the_bundles_copy_replays(archive, project, arguments):
    url = archive.serve("/q", [1])
    project.pipeline(PIPELINE.format(url=url, key=None, arguments=arguments % f"typed-key-{MARK}"))
    assert [name for name, text in published(project).items() if MARK in text] == []
    assert MARK in said(archive.seen[0]) and MARK not in str(project.sql("select * from fetched"))
    archive.stop()
    lg.replay("out/bundle")
    project.write("pipeline.py", (project / "out/bundle/files/pipeline.py").read_text())
    assert project.run().remote[0].outcome == "replayed"


def test_a_traceback_quotes_the_pipeline_without_its_key(archive, project, ligase):
    project.pipeline(f"lg.query({archive.serve('/q', [1])!r}, dict(api_key={SECRET!r})).value['name']")
    told = ligase("check", cwd=project.folder).stderr
    assert "TypeError" in told and "api_key='{api_key}'" in told and MARK not in told


def test_a_sheets_cell_that_cannot_be_fetched_is_quoted_without_its_password(project):
    with pytest.raises(lg.InputError, match=r"ftp://me:\*\*\*@127\.0\.0\.1/a\.fq: it is not a local file"):
        lg.sample_sheet(project.write("s.csv", f"sample,fastq_1\na,ftp://me:{MARK}@127.0.0.1/a.fq\n"))


def test_a_short_password_is_blanked_in_code(archive, project):
    url = archive.serve("/q", [1])
    project.pipeline(PIPELINE.format(url=url, key='"hunter2"', arguments='URL, body={"password": KEY}'))
    assert [name for name, text in published(project).items() if "hunter2" in text] == []


def test_ncbis_key_is_blanked_when_nothing_had_to_be_fetched(archive, project, monkeypatch):
    archive.sequences["K03455.1"] = fasta()
    lg.remote("ncbi:K03455.1", lg.Reference)
    monkeypatch.setenv("NCBI_API_KEY", "")
    project.shell("cat {x} > {out}")
    lines = f'os.environ["NCBI_API_KEY"] = "{SECRET}"\nlg.remote("ncbi:K03455.1", Reference)\npipe ='
    project.edit("pipeline.py", "pipe =", lines)
    assert [name for name, text in published(project).items() if MARK in text] == []


def test_a_key_that_a_step_is_also_given_is_not_in_the_write_up(archive, project):
    project.pipeline(f"""
        KEY = {SECRET!r}

        @lg.step
        def copy(reply: lg.Json, key: str) -> File:
            return lg.sh("true {{key}}; cat {{reply}} > {{out}}")

        pipe = lg.Pipeline([copy(lg.query({archive.serve("/q", [1])!r}, secrets={{"k": KEY}}), KEY)])
    """)
    assert [name for name, text in published(project).items() if MARK in text] == []


def test_a_token_from_a_login_is_not_published(archive, project):
    with pytest.raises(lg.InputError, match="holds a credential, `access_token`"):
        lg.query(archive.serve("/oauth", {"access_token": SECRET}))
    assert project.sql("select * from fetched") == []
    login = f'lg.query({archive.serve("/login", {"ticket": SECRET})!r}).value["ticket"]'
    project.pipeline(PIPELINE.format(url=archive.serve("/q", [1]), key=login, arguments=WAYS["header"]))
    with pytest.raises(lg.InputError, match="/login holds a secret"):
        published(project)
    assert not (project / "out/bundle").exists()
