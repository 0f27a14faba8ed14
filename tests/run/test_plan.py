def planned(project, **params):
    return {
        step.step: (step.outcome, *step.reasons) for step in project.load(**params).plan().steps if step.sample != "b"
    }


def test_a_plan_runs_nothing(project):
    assert set(planned(project.cohort()).values()) == {("run", "it has no result yet")}
    assert not (project / "results").exists()


def test_a_plan_names_the_ingredient_that_moved(project):
    project.cohort().run()
    assert planned(project, tail="!") == {
        "bases": ("cached",),
        "lower": ("run", "`tail` '' to '!'"),
        "gather": ("maybe", "if `lower` gives something new"),
    }


def test_a_step_below_another_that_must_run_still_has_its_own_reason(project):
    project.cohort().run()
    project.edit("pipeline.py", "cat {parts}", "tac {parts}")
    outcome, reason = planned(project, tail="!")["gather"]
    assert outcome == "run" and "command changed" in reason


def test_a_plan_includes_what_must_be_rebuilt(project):
    for step in project.cohort().run().steps[:-1]:
        if step.step == "bases":
            step.output.unlink()
    assert planned(project)["bases"] == ("cached",)
    assert "no longer in the store" in planned(project, tail="!")["bases"][1]


def test_a_plan_remembers_why_a_step_last_ran(project):
    project.cohort().run()
    project.run(params={"tail": "!"}, force="bases")
    last = {step.step: step.last_reasons for step in project.load(tail="!").plan().steps}
    assert (last["bases"], last["lower"]) == (["it was forced"], ["`tail` '' to '!'"])
