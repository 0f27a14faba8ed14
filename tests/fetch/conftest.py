from tests.fetch.archives import archive, web  # noqa: F401
from tests.projects import project  # noqa: F401
