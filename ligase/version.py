"""Which release this is, and which build of it."""

__version__ = "0.1.0"
