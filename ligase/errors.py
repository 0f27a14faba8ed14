"""The faults that are the user's to mend. The command line prints their message, and never a traceback."""


class LigaseError(Exception):
    """A message that says where, what is wrong and what to do. `status` is the command's exit status."""

    status = 2

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of the engine's frames."""
        return [f"{type(self).__name__}: {self}"]


class UsageError(LigaseError):
    """A wrong call: an argument, option or setting that cannot be meant."""


class InputError(LigaseError):
    """A file that is missing, unreadable, or not what it was loaded as."""


class StepDefinitionError(LigaseError):
    """A step whose signature, decorator or recipe cannot be understood."""


class Cancelled(LigaseError):
    """Work that was stopped on request before it had a result."""

    status = 130
