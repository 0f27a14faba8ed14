"""Carries out attempts. The scheduler sees only `attempt.Executor`, of which `local` is the one for this machine."""
