import pytest

import ligase as lg
from tests.fetch.archives import Reply, fastq


@pytest.fixture
def url(archive):
    return archive.serve("/records", lambda seen: [seen.headers["authorization"][-1]])


def ask(url, token, **options):
    return lg.query(url, headers={"Authorization": f"Bearer {token}"}, **options).value


def test_one_account_is_never_replayed_anothers_reply(url):
    assert ask(url, "trial-token-a") == ask(url, "trial-token-a") == ["a"]
    with pytest.raises(lg.InputError, match=r'other credentials.*account="a name"') as refused:
        ask(url, "trial-token-b")
    assert "trial-token" not in str(refused.value)
    assert ask(url, "trial-token-b", account="second") == ["b"]


@pytest.mark.parametrize("store", [None, "store"])
def test_what_a_stranger_was_told_is_not_replayed_to_one_who_signs_in(archive, store):
    lg.configure(store=store)
    url = archive.serve("/q", lambda seen: ["public", *["private"] * ("authorization" in seen.headers)])
    assert (lg.query(url).value, lg.query(url).notes) == (["public"], ())
    assert ask(url, "trial-token-a") == ask(url, "trial-token-a") == ["public", "private"]
    if store:
        lg.configure(cache="colleague")
        assert ask(url, "trial-token-a") == ["public", "private"]
    assert len(archive.seen) == 2


def test_a_key_that_is_optional_does_not_ask_again(archive):
    url = archive.serve("/q", [1], [2])
    assert [lg.query(url, secrets={"api_key": key}).value for key in (None, "a-faster-rate")] == [[1], [1]]


def test_a_key_that_was_refused_can_be_put_right(archive):
    url = archive.serve("/q", Reply(status=401), [1])
    with pytest.raises(lg.InputError, match="401"):
        ask(url, "mistyped-token")
    assert ask(url, "the-right-token") == [1]


def test_links_that_differ_only_in_a_secret_do_not_give_two_samples_one_file(archive, project):
    url = archive.serve("/share.fq", lambda seen: fastq(seen.params["secret"]))
    project.write("s.csv", f"sample,fastq_1\na,{url}?secret=link-to-a\nb,{url}?secret=link-to-b\n")
    with pytest.raises(lg.InputError, match=r"row 3.*other credentials"):
        lg.sample_sheet("s.csv")
    project.edit("s.csv", "link-to-b", "link-to-b&sample=b")
    assert lg.sample_sheet("s.csv")["b"].paths[0].read_bytes() == fastq("link-to-b")
    assert lg.remote(f"{url}?secret=link-to-c", lg.Reads, account="c").paths[0].read_bytes() == fastq("link-to-c")


@pytest.mark.parametrize("header", ["X-Keyword", "X-Author"])
def test_a_header_that_only_sounds_like_a_credential_chooses_the_answer(archive, header):
    url = archive.serve("/q", lambda seen: [seen.headers[header.lower()]])
    assert [lg.query(url, headers={header: word}).value for word in "ab"] == [["a"], ["b"]]
