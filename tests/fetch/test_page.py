import gzip
import tomllib

import ligase as lg
from ligase.fetch.archives import BASES
from tests import manual
from tests.fetch.archives import fasta, fastq


def test_the_manual_can_be_followed(archive, project, tmp_path, monkeypatch):
    """The archives are mirrored by the project's settings. The page's own URLs are moved to the same server."""
    page = (manual.ROOT / "docs/remote.md").read_text()
    for host in ("https://rest.ensembl.org", "https://example.org"):
        page = page.replace(host, archive.url)
    (tmp_path / "remote.md").write_text(page)
    archive.sequences["K03455.1"] = fasta()
    archive.run("SRR8525904", "_1", "_2")
    archive.serve("/lookup/symbol/homo_sapiens/BRAF", {"id": "ENSG00000157764"})
    archive.serve("/genes", lambda seen: {"more": seen.params.get("page") == "0"})
    (project / "reads").mkdir()
    for mate in ("R1", "R2"):
        archive.serve(f"/p2_{mate}.fq.gz", gzip.compress(fastq(f"p2{mate}")))
        (project / f"reads/p3_{mate}.fq.gz").write_bytes(gzip.compress(fastq(f"p3{mate}")))
    monkeypatch.setenv("KEY", "the-readers-key")
    monkeypatch.setenv("PIN", "8642")
    # The one block that is not run lists the default mirrors.
    [defaults] = [block for block in manual.blocks("docs/remote.md") if block.language == "toml"]
    assert tomllib.loads(defaults.text) == {"mirrors": BASES}
    assert manual.follow(tmp_path / "remote.md", project.folder) == page.count("```") // 2 - 1
    asked = archive.asked("/genes")
    assert [seen.params for seen in asked[:3]] == [{"page": "0"}, {"page": "1"}, {"api_key": "the-readers-key"}]
    assert asked[3].headers["x-lab"] == "the-readers-key"
    assert [seen.body for seen in asked[4:]] == [b'{"pin":"8642"}', b'{"content":"record","token":"the-readers-key"}']
    assert len(archive.asked("/p2_")) == 2


def test_the_readmes_line_fetches_a_run(archive):
    files = archive.run("SRR8525904", "_1", "_2")
    [block] = [block for block in manual.blocks("README.md") if "lg.remote(" in block.text]
    exec(block.text, names := {"lg": lg})
    assert [path.read_bytes() for path in names["reads"].paths] == list(files.values())
