"""The faults that are the user's to mend. The command line prints their message, and never a traceback."""

_ENGINE = __file__.removesuffix("errors.py")


class LigaseError(Exception):
    """A message that says where, what is wrong and what to do. `status` is the command's exit status."""

    status = 2

    def _render_traceback_(self) -> list[str]:
        """What IPython shows: the user's own line, and none of the engine's."""
        import traceback

        frames = [each for each in traceback.extract_tb(self.__traceback__) if not each.filename.startswith(_ENGINE)]
        return [*(f"line {each.lineno}: {each.line}" for each in frames[-1:]), f"{type(self).__name__}: {self}"]


class UsageError(LigaseError):
    """A wrong call: an argument, option or setting that cannot be meant."""


class NoSuchName(UsageError, KeyError):
    """A sample, column or drug that was looked up and is not there. Its message is not quoted, as a key would be."""

    def __str__(self) -> str:
        return str(self.args[0])


class InputError(LigaseError):
    """A file that is missing, unreadable, or not what it was loaded as."""


class StepDefinitionError(LigaseError):
    """A step whose signature, decorator or recipe cannot be understood."""


class Cancelled(LigaseError):
    """Work that was stopped on request before it had a result."""

    status = 130
