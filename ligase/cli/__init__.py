"""The `ligase` command: one module a command, whose docstring is its usage."""
