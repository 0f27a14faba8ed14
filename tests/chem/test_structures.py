import pytest

pytest.importorskip("rdkit", reason="RDKit is not installed")

from rdkit import Chem

from ligase.chem.structures import LONGEST, Finding, standardise

SALT, CHARGE, TAUTOMER, FLAT = "salt-stripped", "charge-neutralised", "tautomer-normalised", "stereo-discarded"
SODIUM_ASPIRIN = "CC(=O)Oc1ccccc1C(=O)[O-].[Na+]"
IBUPROFENS = "CC(C)Cc1ccc(cc1)[C@H](C)C(=O)O", "CC(C)Cc1ccc(cc1)[C@@H](C)C(=O)O"
PAMOATE = "OC(=O)c1cc2ccccc2c(Cc2c(O)c(C(=O)O)cc3ccccc23)c1O"


def one(structure, *operations, identity="InChIKey"):
    return standardise([structure], identity, operations)[0]


@pytest.mark.parametrize(
    ("operations", "key"),
    [
        ((), "JZLOKWGVGHYBKD-UHFFFAOYSA-M"),
        ((CHARGE,), "JZLOKWGVGHYBKD-UHFFFAOYSA-M"),
        ((SALT,), "BSYNRYMUTXBXSQ-UHFFFAOYSA-M"),
        ((SALT, CHARGE), "BSYNRYMUTXBXSQ-UHFFFAOYSA-N"),
    ],
)
def test_sodium_aspirin_has_three_keys(operations, key):
    assert one(SODIUM_ASPIRIN, *operations).name == key


def test_the_ibuprofens_stay_apart_until_stereochemistry_is_given_up():
    kept = [one(each, SALT, CHARGE, TAUTOMER) for each in IBUPROFENS]
    assert kept == [("HEFNNWSXXWATRW-JTQLQIEISA-N", (), ""), ("HEFNNWSXXWATRW-SNVBAGLBSA-N", (), "")]
    flat = {one(each, TAUTOMER, FLAT) for each in IBUPROFENS}
    assert flat == {("HEFNNWSXXWATRW-UHFFFAOYSA-N", (Finding.STEREO_DISCARDED,), "")}


@pytest.mark.parametrize(
    "drawn",
    [
        "N.N.Cl[Pt]Cl",
        "N.N.[Cl-].[Cl-].[Pt+2]",
        "[NH3+][Pt-2]([NH3+])(Cl)Cl",
        "[NH3]->[Pt](<-[NH3])(Cl)Cl",
        "InChI=1S/2ClH.2H3N.Pt/h2*1H;2*1H3;/q;;;;+2/p-2",
    ],
)
def test_cisplatin_is_cisplatin_however_it_is_drawn(drawn):
    assert one(drawn, SALT, CHARGE, TAUTOMER).name == "LXZZYRPGZAFOLE-UHFFFAOYSA-L"


def test_a_permanent_cation_is_kept_and_noticed():
    found = one("NC(=O)c1ccc[n+](C)c1.[Cl-]", SALT, CHARGE)
    assert found == ("LDHMAVIPBRSVRG-UHFFFAOYSA-O", (Finding.STILL_CHARGED,), "")


@pytest.mark.parametrize(
    ("salt", "parent"),
    [
        (f"CN(C)C(=N)NC(N)=N.CN(C)C(=N)NC(N)=N.{PAMOATE}", "CN(C)C(=N)NC(N)=N"),
        ("CCCC(CCC)C(=O)O.CCCC(CCC)C(=O)[O-].[Na+]", "CCCC(CCC)C(=O)O"),
        ("CC(=O)Oc1ccccc1C(=O)O[Na]", "CC(=O)Oc1ccccc1C(=O)O"),
        ("[O-]C(=O)c1ccccc1.[Na+]", "OC(=O)c1ccccc1"),
        ("N[C@@H](Cc1c[nH]cn1)C(=O)O.Cl.O", "N[C@@H](Cc1c[nH]cn1)C(=O)O"),
        ("C[NH+](C)CCc1ccccn1.[O-]C(=O)/C=C\\C(=O)O", "CN(C)CCc1ccccn1"),
        ("C[N+](C)(C)CC(=O)O.[Cl-]", "C[N+](C)(C)CC(=O)[O-]"),
        ("[Na+].[BH4-]", "[BH4-]"),
        ("CC[Mg]Br", "CC[Mg]Br"),
        ("[223Ra+2].[Cl-].[Cl-]", "[223Ra+2].[Cl-].[Cl-]"),
        ("[Li+].[Li+].[O-]C([O-])=O", "[Li+].[Li+].[O-]C([O-])=O"),
    ],
)
def test_a_salt_gives_its_parent_and_not_its_largest_fragment(salt, parent):
    assert one(salt, SALT, CHARGE, identity="SMILES").name == Chem.CanonSmiles(parent)


@pytest.mark.parametrize(
    "smiles",
    [
        *IBUPROFENS,
        "O=C[C@H](O)[C@@H](O)[C@H](O)[C@H](O)CO",
        "O=C1CC[C@@H](N2C(=O)c3ccccc3C2=O)C(=O)N1",
        "OC(=O)/C=C\\C(=O)O",
    ],
)
def test_normalising_tautomers_never_gives_another_stereoisomer(smiles):
    molecule = Chem.MolFromSmiles(smiles)
    drawings = list(Chem.MolToRandomSmilesVect(molecule, 5, randomSeed=1))
    assert set(standardise(drawings, "InChIKey", [TAUTOMER])) == {(Chem.MolToInchiKey(molecule), (), "")}


def test_two_tautomers_get_one_name():
    assert one("CC(O)=CC(C)=O").name != one("CC(=O)CC(C)=O").name
    assert one("CC(O)=CC(C)=O", TAUTOMER) == one("CC(=O)CC(C)=O", TAUTOMER)


def test_stereochemistry_that_goes_is_noticed():
    assert one("OC[C@H](O)[C@H]1OC(=O)C(O)=C1O", TAUTOMER).findings == (Finding.STEREO_LOST,)
    assert one("Cl[Pt@SP1](Cl)([NH3])[NH3]").findings == (Finding.GEOMETRY_UNNAMED,)


@pytest.mark.parametrize(
    ("structure", "fault"),
    [
        ("c1ccccc1C(=O", "does not parse"),
        ("CC O", "does not parse"),
        ("CC\N{CYRILLIC CAPITAL LETTER O}", "does not parse"),
        ("InChI=1S/junk", "does not parse"),
        ("", "no structure"),
        ("*C", "no InChI"),
        ("CCCN.CCCCN", "mixture"),
        ("C[C@H](N)C(=O)O |&1:1|", "racemate"),
        pytest.param("C" * (LONGEST + 1), "longer than", id="long"),
    ],
)
def test_what_cannot_be_named_rightly_has_no_name(structure, fault):
    found = one(structure, SALT, CHARGE)
    assert not found.name
    assert fault in found.fault
