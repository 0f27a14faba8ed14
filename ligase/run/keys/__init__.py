"""Cache keys: everything that can change a step's result, found without the user listing it.

`prepare` joins a step's `plan` with one node's inputs. The plan holds the Python that the step reaches (`code`,
`functions`, `values`), and whatever its command or code `mentions` that proves to be in its `surroundings`.
"""

from ligase.run.command.staging import Given
from ligase.run.keys.explain import explain
from ligase.run.keys.plan import KEY_VERSION
from ligase.run.keys.prepare import Preparer
from ligase.run.keys.task import Task

__all__ = ["KEY_VERSION", "Given", "Preparer", "Task", "explain"]
