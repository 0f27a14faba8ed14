import shutil
import subprocess
import sys
from importlib.metadata import version
from importlib.util import find_spec

import pytest

import ligase as lg
from tests.manual import ROOT, follow

if not find_spec("rdkit"):
    pytest.skip("RDKit is not installed", allow_module_level=True)

PARENTS = "InChIKey, salt-stripped, charge-neutralised"
VITAMIN_C = "OC[C@H](O)[C@H]1OC(=O)C(O)=C1O"
FOUR = {
    "CC(=O)Oc1ccccc1C(=O)[O-].[Na+]": "BSYNRYMUTXBXSQ-UHFFFAOYSA-N",
    "CC(C)Cc1ccc(cc1)[C@H](C)C(=O)O": "HEFNNWSXXWATRW-JTQLQIEISA-N",
    "CC(C)Cc1ccc(cc1)[C@@H](C)C(=O)O": "HEFNNWSXXWATRW-SNVBAGLBSA-N",
    "N.N.Cl[Pt]Cl": "LXZZYRPGZAFOLE-UHFFFAOYSA-L",
    "NC(=O)c1ccc[n+](C)c1": "LDHMAVIPBRSVRG-UHFFFAOYSA-O",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def compounds(tmp_path):
    def compounds(*structures, load=lg.molecule_ranking, **options):
        rows = "".join(f"m{number:03},{each}\n" for number, each in enumerate(structures))
        (tmp_path / "in.csv").write_text("id,smiles\n" + rows)
        return load("in.csv", **options)

    return compounds


def run(data, *args, **options):
    return lg.Pipeline([lg.chem.standardize(data, *args, **options)]).run(2).steps[0]


def notes(step):
    assert step.outcome != "failed", step.error
    return dict(step.notes)


def test_the_hard_cases_keep_their_identities_and_their_order_and_load_again(compounds, tmp_path):
    step = run(compounds(*FOUR), f"{PARENTS}, tautomer-normalised")
    assert notes(step).keys() == {"molecules-kept-whole", "molecules-still-charged"}
    again = lg.molecule_ranking(step.output)
    assert again.identifiers() == list(FOUR.values())
    assert list(next(again.rows())) == ["molecule", "id", "given_smiles"]
    assert lg.inspect(again)["representation"].value == f"{PARENTS}, tautomer-normalised"
    assert lg.hash(step.output, kind=lg.MoleculeRanking).canonical == step.canonical
    (tmp_path / "keys.txt").write_text("\n".join(again.identifiers()))
    assert len(lg.molecule_set("keys.txt", representation=PARENTS).identifiers()) == 5


def test_twenty_failures_are_named_with_a_total_in_the_report_the_methods_and_the_bundle(compounds, ligase, tmp_path):
    compounds("CCO", *(f"C{'C' * n}(" for n in range(25)))
    text = "import ligase as lg\npipe = lg.Pipeline([lg.chem.standardize(lg.molecule_set('in.csv'))])"
    (tmp_path / "pipeline.py").write_text(text)
    ran, methods = ligase("run"), ligase("methods", "--bundle", "b")
    for said in (ran.stdout + ran.stderr, methods.stdout, (tmp_path / "b/notes.tsv").read_text()):
        said = " ".join(said.split())
        assert all(words in said for words in ("m001 (C(): does not parse", "m020", "5 more (25 in all)"))
        assert "m021" not in said
    said = " ".join(methods.stdout.split())
    assert f"rdkit {version('rdkit')} [2]" in said
    assert "RDKit: Open-source cheminformatics" in said


def test_undeclared_loss_of_stereochemistry_is_a_counted_error_and_the_reverse_a_note(compounds):
    data = compounds("CCO", VITAMIN_C)
    failed = run(data, "tautomer-normalised")
    assert failed.outcome == "failed"
    assert "from 1 of 2 molecules" in failed.error
    assert "m001" in notes(run(data, "tautomer-normalised", lost_stereo="drop"))["molecules-dropped"]
    assert notes(run(data, "tautomer-normalised, stereo-discarded")) == {}
    assert notes(run(compounds("CCO"), "stereo-discarded")) == {"no-stereo-discarded": "1"}


def test_a_salt_and_its_parent_keep_their_rows_under_one_name(compounds):
    step = run(compounds("CCCN.Cl", "CCCN"), "SMILES, salt-stripped")
    assert notes(step) == {"molecules-united": "CCCN (1 in all)"}
    assert lg.molecule_ranking(step.output).identifiers() == ["CCCN", "CCCN"]


def test_many_processes_give_what_one_does(compounds):
    data = compounds(*(f"{'C' * a}N{'C' * b}O.Cl" for a in range(1, 17) for b in range(1, 17)))
    found = [lg.Pipeline([lg.chem.standardize(data)]).run(jobs, force=True).steps[0].canonical for jobs in (1, 2)]
    assert found[0] == found[1] is not None


def test_a_real_table_gets_its_published_keys_back(data):
    table = lg.molecule_set(data / "formats/tables/compounds/jump-moa/JUMP-MOA_compound_metadata.tsv")
    step = run(table)
    rows = list(lg.molecule_set(step.output).rows())
    assert len(rows) == 83
    assert all(row["molecule"] == row["given_InChIKey"] for row in rows)
    assert "Compound1: no structure" in notes(step)["molecules-dropped"]


def test_an_empty_result_is_standardised_and_one_with_no_structures_at_all_fails(compounds):
    @lg.step
    def none(data: lg.MoleculeRanking) -> lg.MoleculeSet:
        return lg.sh("sed -n 1p {data} > {out}")

    report = lg.Pipeline([lg.chem.standardize(lg.chem.standardize(none(compounds("CCO"))), name="again")]).run(2)
    assert [step.outcome for step in report.steps] == ["ran"] * 3, report.failures
    assert "no molecule could be standardised" in run(compounds("CCO"), structures="id").error


def test_what_cannot_be_done_is_refused_before_the_run(compounds, tmp_path):
    [undone] = lg.Pipeline([lg.chem.standardize(compounds("CCO", representation="SMILES, stereo-discarded"))]).errors()
    assert undone.title == "a standardisation cannot be undone"
    (tmp_path / "keys.txt").write_text("\n".join(FOUR.values()))
    [hashed] = lg.Pipeline([lg.chem.standardize(lg.molecule_set("keys.txt"))]).errors()
    assert hashed.title == "no structures to standardise"
    with pytest.raises(lg.UsageError, match="four operations"):
        lg.chem.standardize(compounds("CCO"), "InChIKey, desalted")


def test_another_version_of_rdkit_runs_it_again(compounds, monkeypatch):
    data = compounds("CCO")
    assert [run(data).outcome, run(data).outcome] == ["ran", "cached"]
    monkeypatch.setattr("ligase.tools._registered", {"rdkit": "2099.1"})
    assert run(data).outcome == "ran"


WITHOUT_RDKIT = """
import sys
import ligase as lg
from ligase.run.keys import packages

sys.modules["rdkit"] = None
packages.python_versions = lambda *_: {}
data = lg.molecule_set("in.csv")
print(lg.hash("in.csv", kind=lg.MoleculeSet).form)
pipe = lg.Pipeline([lg.chem.standardize(data)])
pipe.check()
try:
    pipe.run()
except lg.LigaseError as error:
    print(error)
"""


def test_only_standardising_needs_rdkit_and_says_how_to_get_it(compounds):
    compounds("CCO")
    done = subprocess.run([sys.executable, "-c", WITHOUT_RDKIT], capture_output=True, text=True, check=True)
    assert all(words in done.stdout for words in ("canonical", "pip install rdkit", "`chem` extra", "work without it"))


def test_the_example_finds_the_salts_and_a_warm_run_does_not_load_rdkit(ligase, tmp_path):
    shutil.copytree(ROOT / "examples/compounds", tmp_path, dirs_exist_ok=True)
    methods = ligase("methods")
    assert methods.returncode == 0, methods.stderr
    assert "hit9" in methods.stdout
    assert ligase("run").returncode == 0
    assert (tmp_path / "results/overlap.tsv").read_text() == "hits\tknown\tnovelty\n8\t4\t0.500\n"
    refusal = ligase("check", "--set", "drugs_as=InChIKey")
    assert refusal.returncode == 1
    assert f'lg.chem.standardize(drugs, to="{PARENTS}")' in refusal.stdout + refusal.stderr
    warm = "import sys, pipeline; assert not pipeline.pipe.run().ran; assert 'rdkit' not in sys.modules"
    subprocess.run([sys.executable, "-c", warm], check=True)


def test_the_manual_can_be_followed(tmp_path):
    assert follow("docs/molecules.md", tmp_path) == 4
