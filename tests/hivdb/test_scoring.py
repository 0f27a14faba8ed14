from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ligase as lg
from ligase.hivdb import score
from ligase.hivdb.conditions import Protein
from ligase.hivdb.genes import consensus
from ligase.hivdb.scoring import assess

RULES = lg.hivdb.load()


def test_a_result_has_its_score_level_and_the_rules_that_fired():
    found = score(["RT:M41L", "RT:T215Y", "RT:M184V"])["AZT"]
    assert (found.score, found.level, found.interpretation) == (75, 5, "High-Level Resistance")
    assert ("41L AND 215FY", 10, ("M41L", "T215Y")) in found.rules
    assert ("184V", -10, ("M184V",)) in found.rules
    assert found.mutations == ("M41L", "M184V", "T215Y")


def test_a_mixture_meets_a_rule_through_any_amino_acid_and_max_may_be_negative():
    found = score(["RT:M184MIV"])
    assert (found["3TC"].score, found["AZT"].score, found["AZT"].level) == (60, -10, 1)
    assert score(["RT:M184I", "RT:M184V"]) == found


def test_drugs_are_found_by_their_other_names():
    found = score("PR:I50L, RT:M184V")
    assert found["ATV/r"] == found["atv"] == found["ATV"]
    assert (found["LMV"].drug, "XYZ" in found, len(found)) == ("3TC", False, 27)


@pytest.mark.parametrize(
    ("plain", "others"),
    [
        ("RT:T69ins", "RT:69i RT:T69Insertion RT:T69S_SS RT:T69_ RT:T69# RT:T69T/ins rt:t69ins"),
        ("RT:T69ins", "RT:T69insSS RT:T69SinsSS RT:T69InsSG"),
        ("RT:L210W", "RT:L210Trp RT:210Trp"),
        ("IN:Q148K", "IN:Q148Lys IN:Q148Gln/Lys"),
        ("RT:D67del", "RT:67d RT:D67Deletion RT:D67- RT:D67delD RT:D67~"),
        ("RT:K103N", "RT:103N RT:K103KN RT:K103K/N rt:k103n RT:K103N*"),
    ],
)
def test_other_spellings_score_alike(plain, others):
    assert score([plain]) != score([])
    for other in others.split():
        assert score([other]) == score([plain]), other


@pytest.mark.parametrize(
    ("mutation", "says"),
    [
        ("M184V", "write its gene"),
        ("RT:M184", "write its gene"),
        ("POL:M184V", "the genes are CA, PR, RT, IN"),
        ("IN:M184V", "IN 184 is N in consensus B"),
        ("PR:184V", "PR has 99 codons"),
        ("RT:M184Val ine?", "not a list of amino acids"),
        ("RT:T69INS", "Write I/N/S for the first, or ins"),
        ("rt:m184i", "may be amino acids or an indel"),
        ("RT:M184i", "Write I for the first"),
        ("RT:V179d", "Write D for the first"),
        ("IN:Q148LYS", "Write K for the first, or L/Y/S"),
        ("RT:T69SSS", "an insertion as in RT:T69ins"),
        ("RT:T69Si", "an insertion as in RT:T69ins"),
        ("RT:T69INSSG", "an insertion as in RT:T69ins"),
        ("rt:t69insg", "an insertion as in RT:T69ins"),
    ],
)
def test_a_slip_is_refused_rather_than_read_as_susceptible(mutation, says):
    with pytest.raises(lg.UsageError, match=says):
        score([mutation])


def test_what_is_no_list_is_refused():
    with pytest.raises(lg.UsageError, match="are a list"):
        score(None)


@pytest.mark.parametrize("mutation", ["RT:S68ins", "RT:K70ins", "RT:S68S_SS"])
def test_an_insertion_anywhere_in_rts_loop_is_scored_at_69(mutation):
    assert score([mutation]) == score(["RT:T69ins"])
    assert score([mutation, "RT:K70R", "RT:T69D"]) == score(["RT:T69D_SS", "RT:K70R"])


def test_an_unread_position_makes_a_susceptible_drug_indeterminate_and_a_score_no_floor():
    found = score(["RT:M184X", "RT:M41L"])
    assert found["3TC"][2:8] == ("indeterminate", 0, 1, "", 0, 60)
    assert found["AZT"][2:8] == ("assessed", 15, 3, "Low-Level Resistance", 5, 15)
    assert (found["3TC"].unread, found["EFV"].unread, found["EFV"].level) == ((184,), (), 1)


def test_an_unread_position_is_not_listed_where_a_read_one_has_refuted_its_rule():
    assert score(["RT:E44X"])["AZT"].unread == ()
    assert score(["RT:E44X", "RT:M41L", "RT:L210W", "RT:T215Y"])["AZT"].unread == (44,)


@given(st.sampled_from(sorted(RULES.drugs)), st.data())
def test_the_range_is_exactly_what_the_unknown_allows(name, data):
    drug = RULES.drugs[name]
    items = [item for term in drug.rules[0].terms for item in term]
    items += [item for item in items if item.points < 0] * 10
    named = [
        (each.position, a) for item in items for each, _ in item.condition.residues() for a in sorted(each.letters)
    ]
    seen, unknown = (data.draw(st.lists(st.sampled_from(named), max_size=size)) for size in (5, 7))

    def result(present, possible=()):
        held = ({p: frozenset(a for q, a in atoms if q == p) for p, _ in atoms} for atoms in (present, possible))
        return assess(drug, Protein(consensus(drug.gene), *held), RULES.levels)

    scores = [result([*seen, *some]).score for size in range(8) for some in combinations(unknown, size)]
    found = result(seen, unknown)
    assert (found.lowest, found.highest) == (min(scores), max(scores))
    assert (found.status == "indeterminate") == (found.score < 10 <= max(scores))
