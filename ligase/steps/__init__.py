"""Ready-made steps. They are defined as a user's are, and are checked, keyed and recorded in the same way."""

from ligase.steps.hiv import resistance

__all__ = ["resistance"]
