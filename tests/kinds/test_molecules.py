"""Loading, hashing and checking compounds, none of which uses RDKit."""

import struct
from pathlib import Path
from typing import Annotated

import pytest
from blake3 import blake3

import ligase as lg

PARENTS = "InChIKey, salt-stripped, charge-neutralised"
ASPIRIN, ANION = "BSYNRYMUTXBXSQ-UHFFFAOYSA-N", "BSYNRYMUTXBXSQ-UHFFFAOYSA-M"
SODIUM_SALT, CISPLATIN = "JZLOKWGVGHYBKD-UHFFFAOYSA-M", "LXZZYRPGZAFOLE-UHFFFAOYSA-L"
CATION, METHYLMERCURY = "LDHMAVIPBRSVRG-UHFFFAOYSA-O", "BABMCXWQNSQAOC-UHFFFAOYSA-M"
NEUTRAL = [f"{letter * 14}-UHFFFAOYSA-N" for letter in "ABCDE"]
INCHI = "InChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(*lines, name="a.tsv"):
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return name


def codes(dataset):
    return [note.code for note in dataset.notes]


@lg.step
def both(one: lg.MoleculeSet, other: lg.MoleculeSet) -> lg.Table:
    return lg.sh("cat {one} {other} > {out}")


@pytest.mark.parametrize(
    ("lines", "column", "identifiers"),
    [
        (["id,Canonical SMILES,active", "m1,CCO,N", "m2,CCN,N"], "Canonical SMILES", ["CCO", "CCN"]),
        (["name;structure;key", f"x;CCO;{ASPIRIN}"], "key", [ASPIRIN]),
        (["ClCCCl", "CCO"], "smiles", ["ClCCCl", "CCO"]),
        (["ClCCCl\tx1", "CCO\tx2"], "id", ["ClCCCl", "CCO"]),
        (["CCO ethyl alcohol, dry", "C[C@H](N)O |&1:1| other"], "smiles", ["CCO", "C[C@H](N)O |&1:1|"]),
        (["smiles zinc_id", "CCO ZINC1", "C#N ZINC2"], "smiles", ["CCO", "C#N"]),
        ([INCHI, INCHI], "inchi", [INCHI, INCHI]),
        ([f"InChIKey={ASPIRIN}", ANION], "id", [ASPIRIN, ANION]),
        (["CCO,1.5", "CCN,2.5"], "id", ["CCO", "CCN"]),
    ],
)
def test_the_compounds_are_found_in_a_file_as_it_was_saved(lines, column, identifiers):
    found = lg.molecule_ranking(saved(*lines))
    assert (found.column, found.identifiers()) == (column, identifiers)


def test_a_real_table_is_named_by_the_column_that_its_representation_says(data):
    path = data / "formats/tables/compounds/jump-moa/JUMP-MOA_compound_metadata.tsv"
    loaded = [lg.molecule_set(path, representation=each) for each in (None, PARENTS, "SMILES")]
    assert [(each.column, len(each.identifiers())) for each in loaded] == [("InChIKey", 83)] * 2 + [("smiles", 83)]


@pytest.mark.parametrize(
    ("lines", "representation", "message"),
    [
        (["smiles,parent_smiles", "CCO.Cl,CCO"], None, "'smiles' .* 'parent_smiles'"),
        (["name,mass", "aspirin,180"], None, "no column of InChIKeys, SMILES or InChIs"),
        (["smiles", "CCO"], "InChIKey", "holds SMILES"),
        ([ASPIRIN, CATION, ANION[:14]], "InChIKey", "row 3: 'BSYNRYMUTXBXSQ' is no InChIKey"),
        ([ASPIRIN], "InChIKey, desalted", "four operations"),
        (["# representation: InChIKey, desalted", "inchikey", ASPIRIN], None, "four operations"),
        ([ANION, NEUTRAL[0]], PARENTS, f"row 1, {ANION} ends in -M"),
        ([METHYLMERCURY], PARENTS, "compounds of a metal.* add a column of their SMILES"),
        (["inchikey,smiles", f"{ANION},CC(=O)Oc1ccccc1C(=O)[O-].[Na+]"], PARENTS, "1 of its 1 keys"),
        ([*NEUTRAL, ASPIRIN, ANION], PARENTS, f"row 7, {ANION} .* also there as {ASPIRIN}"),
        (["inchikey,smiles", *(f"{key},CCO" for key in NEUTRAL), f"{ANION},CC([O-])=O"], PARENTS, "row 6.* no metal"),
    ],
)
def test_a_table_that_is_ambiguous_or_refutes_its_declaration_is_refused(lines, representation, message):
    with pytest.raises(lg.LigaseError, match=message):
        lg.molecule_set(saved(*lines), representation=representation)


@pytest.mark.parametrize(
    ("lines", "representation", "noted"),
    [
        ([CATION], PARENTS, []),
        (["smiles,mass", "CCO,46", "CCN,45", "Total,91"], None, ["not-a-molecule"]),
        ([CISPLATIN], PARENTS, ["keys-short-of-protons"]),
        ([*NEUTRAL, METHYLMERCURY], PARENTS, ["keys-short-of-protons"]),
        (["inchikey,smiles", f"{METHYLMERCURY},C[Hg]Cl"], PARENTS, []),
        (["inchikey,smiles", "FAPWRFPIFSIZLT-UHFFFAOYSA-M,[Na+].[Cl-]"], PARENTS, []),
        ([SODIUM_SALT], "InChIKey, charge-neutralised", []),
        ([ANION, *NEUTRAL], "InChIKey, salt-stripped", []),
        (NEUTRAL, "InChIKey, salt-stripped", ["keys-all-neutral"]),
    ],
)
def test_keys_that_may_be_honest_are_loaded(lines, representation, noted):
    first, remembered = (lg.molecule_set(saved(*lines), representation=representation) for _ in range(2))
    assert codes(first) == codes(remembered) == noted


def test_representations_must_be_known_and_the_same_to_join():
    own = lg.molecule_set(saved(f"# representation: {PARENTS}", "inchikey", ASPIRIN))

    def errors(cell, representation):
        other = lg.molecule_set(saved(cell, name="b.txt"), representation=representation)
        return lg.Pipeline([both(own, other)]).errors()

    assert errors(ASPIRIN, ["Charge-Neutralized", "inchikey", "salt-stripped"]) == []
    assert [each.title for each in errors(ASPIRIN, None)] == ["undeclared representation"]
    [identity] = errors("CCO", "SMILES, salt-stripped, charge-neutralised")
    assert f'standardize(other, to="{PARENTS}")' in identity.remedy
    [neither] = errors(ASPIRIN, "InChIKey, stereo-discarded")
    assert all(f'standardize({each}, to="{PARENTS}, stereo-discarded")' in neither.remedy for each in ("one", "other"))


def test_a_declaration_does_not_override_the_line_in_the_file():
    data = lg.molecule_set(saved(f"# representation: {PARENTS}", "inchikey", ASPIRIN), representation="InChIKey")
    assert [each.dimension for each in lg.Pipeline([both(data, data)]).errors()] == ["representation"]


def test_a_step_that_writes_another_identity_than_it_promised_fails():
    @lg.step
    def generate(seed: lg.File) -> Annotated[lg.MoleculeSet, lg.Gives(representation="InChIKey")]:
        return lg.sh("cp {seed} {out}")

    [failure] = lg.Pipeline([generate(lg.file(saved("id\tsmiles", "m1\tCCO")))]).run(1).failures
    assert "representation" in failure.error


def test_the_order_of_a_ranking_is_its_result_and_that_of_a_set_is_not():
    files = saved(*NEUTRAL), saved(*NEUTRAL[::-1], name="b.tsv")
    digests = [{lg.hash(each, kind=kind).canonical for each in files} for kind in (lg.MoleculeSet, lg.MoleculeRanking)]
    assert [len(each) for each in digests] == [1, 2]


GOLDEN = {
    "MoleculeSet": "438b2f243cb820d280606bded3344509f6030ff45f724bb10f616770c9f4f1c8",
    "MoleculeRanking": "532b5e5a402fc584a0d05b1c5750329ee9848f8837f87cd8923235d427e0f085",
}


@pytest.mark.parametrize("kind", GOLDEN)
def test_the_digest_is_frozen_and_is_what_the_manual_says(kind):
    rows = [f"{CISPLATIN}\tcisplatin\n", f"{ASPIRIN}\taspirin\n"]
    name = saved("# Exported today", "# representation: charge-neutralised inchikey salt-stripped", "key,name")
    Path(name).write_text(Path(name).read_text() + "".join(rows).replace("\t", ","))
    body = "".join(sorted(rows) if kind == "MoleculeSet" else rows).encode()
    texts = [
        "ligase",
        "1",
        "kind",
        kind,
        "form",
        "canonical",
        "representation",
        PARENTS,
        "columns",
        "key\tname",
        "rows",
    ]
    parts = [*map(str.encode, texts), blake3(body).digest()]
    model = blake3(b"".join(struct.pack("<Q", len(part)) + part for part in parts)).hexdigest()
    assert lg.hash(name, kind=kind).canonical == model == GOLDEN[kind]


def test_a_heading_over_the_headings_is_passed_over():
    hits = lg.molecule_ranking(saved("Details,,Values", "name,Canonical SMILES,score", "a,CCO,9", "b,CCN,8"))
    assert (hits.column, hits.identifiers()) == ("Canonical SMILES", ["CCO", "CCN"])
    assert codes(hits) == ["table-starts-below"]
