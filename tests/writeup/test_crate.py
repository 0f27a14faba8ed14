import json
import shutil
import subprocess
from pathlib import Path


def test_a_crate_holds_the_outputs_and_passes_the_validator(project, tmp_path, needs):
    needs("rocrate-validator")
    project.cohort().reads(**{"odd #1%": "TT"})
    folder = "@lg.step\ndef pack(x: File) -> lg.Directory:\n    return lg.sh('cp {x} {out}/a')\npipe = lg.Pipeline(["
    project.edit("pipeline.py", "pipe = lg.Pipeline([", f"{folder}pack(parts[0]), ")
    crate = tmp_path / "crate"
    project.load().methods().crate(crate)
    for name, text in project.results().items():
        assert (crate / "results" / name).read_text() == text
    metadata = json.loads((crate / "ro-crate-metadata.json").read_text())
    assert sum(entity["@type"] == "CreateAction" for entity in metadata["@graph"]) == 11

    # Offline, the validator needs the context itself, which the rocrate beside it ships.
    validator = Path(shutil.which("rocrate-validator")).resolve()
    context = next(validator.parents[1].glob("lib/*/site-packages/rocrate/data/ro-crate.jsonld"))
    metadata["@context"] = json.loads(context.read_text())["@context"]
    (crate / "ro-crate-metadata.json").write_text(json.dumps(metadata))
    report = tmp_path / "report.json"
    options = ["--offline", "--cache-path", tmp_path / "cache", "-p", "workflow-run-crate", "-f", "json", "-o", report]
    done = subprocess.run([validator, "-y", "validate", *options, crate], capture_output=True, text=True, timeout=100)
    verdict = json.loads(report.read_text())
    assert [issue["message"] for issue in verdict["issues"]] == []
    assert done.returncode == 0 and verdict["passed"]
