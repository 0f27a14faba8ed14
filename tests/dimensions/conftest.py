from tests.check.files import project  # noqa: F401
