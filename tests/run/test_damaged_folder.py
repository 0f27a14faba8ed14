"""A folder that a step made, and that can no longer be hashed."""

from tests.projects import project  # noqa: F401

# ruff: noqa: F811


def spoil(folder):
    """As an editor does, to lock a file."""
    folder.chmod(0o755)
    (folder / ".#a").symlink_to("someone@somewhere.123")


def test_in_the_results_it_is_taken_for_edited(project, ligase):
    project.shell("cp {x} {out}/a", returns="lg.Directory").run()
    spoil(project / "results/work")
    done = ligase("run", "project")
    assert done.returncode == 0 and "results/work has been edited" in done.stdout + done.stderr
    assert (project / "results/work/.#a").is_symlink()


def test_in_the_store_it_is_found_and_made_again(project, ligase):
    [made] = project.shell("cp {x} {out}/a", returns="lg.Directory").run().steps
    spoil(made.output)
    assert ligase("store", "verify", cwd=project.folder).returncode == 1
    assert project.run().ok and [path.name for path in made.output.iterdir()] == ["a"]
