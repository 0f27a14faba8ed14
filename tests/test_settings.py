from pathlib import Path

import pytest

import ligase as lg
from ligase import settings
from tests.projects import project  # noqa: F401

# ruff: noqa: F811


@pytest.mark.parametrize(
    ("given", "default", "value"),
    [
        ("30", 20, 30),
        ("1e-3", 0.5, 0.001),
        ("No", True, False),
        ("007", "", "007"),
        ("a=b", None, "a=b"),
        ("1, 2", [0], [1, 2]),
        ("refs/a.fa", Path("x"), Path("refs/a.fa")),
    ],
)
def test_a_value_takes_the_type_of_its_default(project, given, default, value):
    settings.override([f"p={given}"])
    assert (lg.param("p", default), type(lg.param("p", default))) == (value, type(value))


def test_the_flag_wins_over_the_file_and_that_over_the_default(project):
    project.write("ligase.toml", "\ufeff[params]\r\na = 1\r\nb = 2\r\n")
    settings.override(["a=3"])
    assert [lg.param(name, 0.5) for name in "abc"] == [3.0, 2.0, 0.5]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[params]\np = 'many'", "must be a whole number"),
        ("[params]\np = 1.5", "must be a whole number"),
        ("[params]\np = true", "must be a whole number"),
        ("p = 1", "cannot hold `p`"),
        ("[params]\np = ", "line 2|end of document"),
    ],
)
def test_a_file_that_cannot_be_meant_is_refused(project, text, said):
    project.write("ligase.toml", text)
    with pytest.raises(lg.UsageError, match=said):
        lg.param("p", 1)


def test_a_parameter_with_no_default_must_be_given(project):
    with pytest.raises(lg.UsageError, match="--set p="):
        lg.param("p")


def test_the_cache_is_where_the_file_or_the_call_says(project, tmp_path):
    project.cohort().write("ligase.toml", 'cache = "../kept"')
    assert project.run().steps[0].output.is_relative_to(tmp_path / "kept")
    assert project.run(cache=tmp_path / "once").steps[0].output.is_relative_to(tmp_path / "once")
    assert settings.current().cache == tmp_path / "kept"


def test_each_setting_is_configured_alone_and_a_flag_wins(project, tmp_path):
    project.write("ligase.toml", '[store]\nurl = "../lab"')
    assert settings.current().store == str(tmp_path / "lab")
    lg.configure(cache="mine", store="s3://lab/a")
    lg.configure(remote="refresh")
    settings.set_flags(remote="replay")
    assert settings.current()[1:] == (Path("mine").absolute(), "s3://lab/a", "replay")
    lg.configure(store=None)
    assert settings.current()[1:3] == (Path("mine").absolute(), str(tmp_path / "lab"))
    lg.configure()
    assert settings.current().cache == Path(".ligase").absolute()


@pytest.mark.parametrize("name", ["secret_access_key", "AWS_SESSION_TOKEN", "password"])
def test_a_credential_in_the_file_is_refused_by_name_and_not_repeated(project, name):
    project.write("ligase.toml", f'[store]\nurl = "s3://lab"\n{name} = "hunter2"')
    with pytest.raises(lg.UsageError, match=f"`{name}`.*environment variables") as refusal:
        settings.current()
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("given", [{"store": "s3:lab"}, {"store": Path("s3://lab")}, {"cache": ""}])
def test_a_slip_is_not_taken_for_a_local_folder(project, given):
    with pytest.raises(lg.UsageError, match=r"needs `://`|is empty"):
        lg.configure(**given)


def test_an_empty_cache_is_refused_as_an_argument_too(project):
    with pytest.raises(lg.UsageError, match="is empty"), settings.using(""):
        pass


def test_an_unknown_mode_is_refused(project):
    with pytest.raises(lg.UsageError, match="replay or refresh"):
        lg.configure(remote="offline")
