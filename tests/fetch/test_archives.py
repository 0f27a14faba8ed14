"""Each shape of reply that ENA, NCBI and Ensembl are known to give."""

import gzip
import re

import pytest

import ligase as lg
from ligase.fetch import archives, download, http
from tests.fetch import fence
from tests.fetch.archives import COLUMNS, EFETCH, REPORT, Reply, fasta, report

RUN = "SRR16298157"
HUMAN = "/pub/release-110/fasta/homo_sapiens/dna/Homo_sapiens.GRCh38"
GTF = b'1\thavana\tgene\t11\t90\t.\t+\t.\tgene_id "g";\n'


def contents(dataset):
    return [path.read_bytes() for path in dataset.paths]


def test_the_fence_stops_a_connection_to_a_server_that_is_not_listed(web, archive, project, ligase, monkeypatch):
    url = web.server().serve("/a", {"a": 1})
    monkeypatch.setenv(fence.PORTS, str(archive.server_port))
    with pytest.raises(fence.Trespass):
        lg.query(url)
    project.pipeline(f"lg.query({url!r})")
    assert "not one of its own servers" in ligase("check", cwd=project.folder).stderr
    assert not web.servers[1].seen
    assert all(archives._base(name).startswith(archive.url) for name in archives.BASES)


@pytest.mark.parametrize("locator", ["SRR8525904", "K03455.1", "ena:SRR8525904", "ftp://127.0.0.1/a.fq", "a/b.fq", ""])
def test_anything_but_the_four_schemes_is_refused_with_their_names(locator, archive):
    with pytest.raises(lg.UsageError, match=r"`sra:.*`ncbi:.*`ensembl:.*`https:`"):
        lg.remote(locator, lg.Reads)
    assert not archive.seen


@pytest.mark.parametrize("host", ["example.invalid", "127.0.0.1.example.invalid", "127.0.0.1@example.invalid"])
def test_plain_http_is_for_loopback_alone(host):
    with pytest.raises(lg.UsageError, match="http:// is for this machine alone"):
        archives.parse(f"http://{host}/a.fa", "Reference")


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("sra:PRJNA123456", lg.Reads), {}, "is not a run"),
        (("sra:SRX1234567", lg.Reads), {}, "is not a run"),
        ((f"sra:{RUN}", lg.Reference), {}, "gives Reads, not Reference"),
        ((f"sra:{RUN}", lg.Directory), {}, "one of lg.Reference"),
        ((f"sra:{RUN}", lg.Reads, "aaf5b365c1b45083c014baa35657b463"), {}, "not 64 hex digits"),
        ((f"sra:{RUN}", lg.Reads), {"build": "hg19"}, "has no build=. It takes organism, sample"),
        ((f"sra:{RUN}", lg.Reads), {"organism": 5}, "organism"),
        (("ncbi:K03455.1,K03454.1", lg.Reference), {}, "not one nucleotide accession"),
        (("ensembl:homo_sapiens/GRCh38/current", lg.Reference), {}, "SPECIES/ASSEMBLY/RELEASE"),
        ((None, lg.Reference), {}, "a locator is text"),
    ],
)
def test_a_wrong_call_is_refused_before_any_request(archive, arguments, options, message):
    with pytest.raises(lg.LigaseError, match=message):
        lg.remote(*arguments, **options)
    assert not archive.seen


def test_an_unknown_mirror_is_refused_by_name(project):
    project.write("ligase.toml", (project / "ligase.toml").read_text() + 'ensemble = "http://127.0.0.1"\n')
    with pytest.raises(lg.UsageError, match="has `ensemble`, and takes ena, "):
        lg.remote("ncbi:K03455.1", lg.Reference)


@pytest.mark.parametrize(
    ("listed", "taken"),
    [([""], [0]), (["_1"], [0]), (["_subreads"], [0]), (["_1", "_2"], [0, 1]), (["_2", "_1"], [1, 0])],
)
def test_a_runs_files_are_chosen_by_name(archive, listed, taken):
    files = list(archive.run(RUN, *listed).values())
    reads = lg.remote(f"sra:{RUN}", lg.Reads)
    assert contents(reads) == [files[place] for place in taken]
    assert (reads.sample, reads.paired, reads.notes) == (RUN, len(taken) == 2, ())
    assert archive.seen[0].params == {"accession": RUN, "result": "read_run", "fields": ",".join(COLUMNS)}


def test_unpaired_reads_beside_a_pair_are_left_out_with_a_lasting_note(archive):
    _, *pair = archive.run(RUN, "", "_1", "_2").values()
    for _ in range(2):
        reads = lg.remote(f"sra:{RUN}", lg.Reads)
        assert contents(reads) == pair and [note.code for note in reads.notes] == ["unpaired-left-out"]
    assert "reads without a mate" in str(reads.notes[0])


@pytest.mark.parametrize("listed", [["_1", "_2", "_3"], ["_subreads", "_consensus"], ["", "_1"]])
def test_a_run_that_is_neither_single_nor_paired_is_refused_with_its_urls(archive, listed):
    paths = list(archive.run(RUN, *listed))
    with pytest.raises(lg.InputError, match=re.escape(f"{archive.url}{paths[0]}, {archive.url}{paths[1]}")):
        lg.remote(f"sra:{RUN}", lg.Reads)
    assert lg.remote([archive.url + path for path in paths[-2:]], lg.Reads).paired


@pytest.mark.parametrize("form", [lambda row: [row], lambda row: report(row, COLUMNS[::-1])], ids=["json", "reordered"])
def test_a_report_is_read_by_its_columns_names(archive, form):
    files = archive.run(RUN, "_1", "_2")
    archive.serve(REPORT, form(archive.runs[RUN]))
    assert contents(lg.remote(f"sra:{RUN}", lg.Reads)) == list(files.values())


def test_a_mirror_of_the_report_may_list_its_own_files(archive, project):
    files = archive.run(RUN, "_1")
    archive.runs[RUN]["fastq_ftp"] = archive.host + next(iter(files))
    project.edit("ligase.toml", "ena-files", "# ena-files")
    assert contents(lg.remote(f"sra:{RUN}", lg.Reads)) == list(files.values())


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (report(None), "lists no such run"),
        ("[]", "lists no such run"),
        ("", "lists no such run"),
        (Reply(status=204), "lists no such run"),
        (report(dict.fromkeys(COLUMNS, "") | {"run_accession": RUN}), "has no FASTQ for this run"),
        (Reply("Accession(s) X not valid for search requests", 400), r"400 \(Accession\(s\) X not valid"),
        ("<html><p>Down for maintenance</p></html>", r"not a file report \(Down for maintenance\)"),
    ],
)
def test_an_empty_or_bad_report_is_refused(archive, reply, message):
    archive.serve(REPORT, reply)
    with pytest.raises(lg.InputError, match=f"cannot fetch sra:{RUN}: .*{message}"):
        lg.remote(f"sra:{RUN}", lg.Reads)
    assert len(archive.seen) == 1


def test_a_file_that_is_silently_cut_short_is_caught_by_its_size(archive):
    [(path, content)] = archive.run(RUN, "").items()
    archive.serve(path, Reply(content, cut=300, framing="close"), content)
    assert contents(lg.remote(f"sra:{RUN}", lg.Reads)) == [content]


def test_a_file_with_another_md5_is_never_kept(archive, project):
    [(path, content)] = archive.run(RUN, "").items()
    archive.serve(path, content[:4] + b"\1" + content[5:])  # only its gzip date differs
    with pytest.raises(lg.InputError, match=f"came with MD5 .* lists {archive.runs[RUN]['fastq_md5']}, in 5 attempts"):
        lg.remote(f"sra:{RUN}", lg.Reads)
    assert {path.suffix for path in (project / ".ligase/fetched").rglob("*.*")} == {".lock"}


def test_a_listed_url_that_leads_to_an_index_page_is_refused(archive):
    [path] = archive.run(RUN, "")
    archive.serve(path, Reply(status=301, headers={"Location": f"{path}/"}))
    archive.serve(f"{path}/", "<!DOCTYPE HTML><html><title>Index of /vol1</title></html>")
    with pytest.raises(lg.InputError, match=r"a web page, not the file \(Index of /vol1\)"):
        lg.remote(f"sra:{RUN}", lg.Reads)


@pytest.mark.parametrize("accession", ["K03455.1", "K03455", "k03455.1"])
def test_ncbi_is_asked_for_fasta(archive, accession):
    archive.sequences[accession.upper()] = fasta()
    reference = lg.remote(f"ncbi:{accession}", lg.Reference, organism="HIV-1")
    assert reference.contigs == ("K03455.1",) and reference.shown == f"ncbi:{accession.upper()}"
    asked = {"db": "nuccore", "id": accession.upper(), "rettype": "fasta", "retmode": "text", "tool": "ligase"}
    assert archive.seen[0].params == asked


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("Error: F a i l e d  t o  u n d e r s t a n d  i d :  X X 9\n\n", "Failed to understand id: XX9"),
        ("<html><body>Error: ID list is empty</body></html>", "ID list is empty"),
        (Reply("<?xml version='1.0'?><eFetchResult><ERROR>ID list is empty</ERROR></eFetchResult>", 400), "is empty"),
        (
            Reply("Error: CEFetchPApplication::proxy_stream(): Error: F a i l e d  t o  r e t r i e v e  i t", 400),
            "Failed to retrieve it",
        ),
        (fasta("K03455.12"), r"another sequence \(K03455.12"),
    ],
)
def test_ncbis_refusals_are_refused_whatever_their_status(archive, reply, message):
    archive.serve(EFETCH, reply)
    with pytest.raises(lg.InputError, match=message):
        lg.remote("ncbi:K03455.1", lg.Reference)
    assert len(archive.seen) == 1


@pytest.mark.parametrize(
    "reply",
    [
        Reply("Error: CEFetchPApplication::proxy_stream(): <html><title>502 Bad Gateway</title></html>", 400),
        Reply({"error": "API rate limit exceeded", "api-key": "192.0.2.7", "count": "4", "limit": "3"}, 429),
        Reply("Bad Gateway", 502),
        Reply("Resource temporarily unavailable"),
        Reply(fasta()[:400] + "Resource temporarily unavailable\n"),
        Reply(fasta(), cut=400, framing="chunked"),
        Reply(fasta(), cut=400, framing="close"),
    ],
)
def test_ncbis_passing_faults_are_tried_again(archive, reply):
    archive.serve(EFETCH, reply, fasta())
    assert lg.remote("ncbi:K03455.1", lg.Reference).path.read_text() == fasta()
    archive.serve(EFETCH, reply)
    lg.configure(remote="refresh")
    with pytest.raises(lg.InputError, match="in 5 attempts") as refused:
        lg.remote("ncbi:K03455.1", lg.Reference)
    assert "192.0.2.7" not in str(refused.value)


def test_ncbis_key_is_sent_and_quickens_the_pace_and_moves_no_pin(archive, monkeypatch):
    monkeypatch.setattr(archives, "_NCBI_INTERVAL", 0.36)
    without = archives.parse("ncbi:K03455.1", "Reference")
    monkeypatch.setenv("NCBI_API_KEY", "0123456789abcdef")
    monkeypatch.setenv("NCBI_EMAIL", "someone@example.invalid")
    keyed = archives.parse("ncbi:K03455.1", "Reference")
    assert keyed.key == without.key and 1 / 10 < keyed.interval < 1 / 3 < without.interval
    archive.serve(EFETCH, lambda seen: Reply({"error": "API key invalid", **seen.params}, 400))
    with pytest.raises(lg.InputError, match="API key invalid") as refused:
        lg.remote("ncbi:K03455.1", lg.Reference)
    assert archive.seen[0].params.items() >= {"api_key": "0123456789abcdef", "email": "someone@example.invalid"}.items()
    assert not re.search("0123456789|someone", str(refused.value))


def test_turns_at_a_host_are_spaced_across_threads_and_a_wait_holds_all(archive, monkeypatch):
    monkeypatch.setattr(http, "time", type("Stopped", (), {"monotonic": lambda: 100.0}))
    assert [http._book(archive.url, 0.25) for _ in range(3)] == [0, 0.25, 0.5]
    http._book(archive.url, 0, not_before=140.0)
    assert http._book(f"{archive.url}/other", 0.25) == 40


@pytest.mark.parametrize(
    ("locator", "path"),
    [
        ("homo_sapiens/GRCh38/110", f"{HUMAN}.dna.primary_assembly.fa.gz"),
        ("Homo_sapiens/GRCh38/110", f"{HUMAN}.dna.toplevel.fa.gz"),
        ("homo_sapiens/GRCh38/110/dna_sm.chromosome.22", f"{HUMAN}.dna_sm.chromosome.22.fa.gz"),
        ("homo_sapiens/GRCh37/75", "/pub/release-75/fasta/homo_sapiens/dna/Homo_sapiens.GRCh37.75.dna.toplevel.fa.gz"),
        ("homo_sapiens/GRCh38/110", "/pub/release-110/gtf/homo_sapiens/Homo_sapiens.GRCh38.110.gtf.gz"),
        ("mus_musculus/GRCm39/110/chr", "/pub/release-110/gtf/mus_musculus/Mus_musculus.GRCm39.110.chr.gtf.gz"),
        ("homo_sapiens/GRCh37/110", "/pub/grch37/release-110/gtf/homo_sapiens/Homo_sapiens.GRCh37.87.gtf.gz"),
    ],
)
def test_ensembls_files_are_found_in_its_layout(archive, locator, path):
    content = gzip.compress(GTF if "gtf" in path else fasta("22").encode())
    archive.serve(path, content)
    assert contents(lg.remote(f"ensembl:{locator}", lg.Intervals if "gtf" in path else lg.Reference)) == [content]


@pytest.mark.parametrize(("release", "advice"), [(110, "Check the species"), (117, "Release 116 is the last")])
def test_what_ensembl_lacks_is_explained(release, advice):
    with pytest.raises(lg.InputError, match=rf"has no Homo_sapiens\.GRCh38\.dna\.toplevel\.fa\.gz\. {advice}"):
        lg.remote(f"ensembl:homo_sapiens/GRCh38/{release}", lg.Reference)


@pytest.mark.parametrize("at", [4, 200], ids=["it still parses", "it does not"])
def test_an_md5_that_ends_after_the_download_is_still_held_to(archive, project, monkeypatch, at):
    monkeypatch.setattr(download, "_WORTH_OVERLAPPING", 0)
    [(path, content)] = archive.run(RUN, "").items()
    archive.serve(path, content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :], content)
    reads = lg.remote(f"sra:{RUN}", lg.Reads)
    assert contents(reads) == [content] and list(project.folder.glob(".ligase/fetched/*.gz")) == list(reads.paths)
    archive.run("SRR1000002", "")
    lg.remote("sra:SRR1000002", lg.Reads)
    assert len(archive.asked("SRR1000002.fastq")) == 1
