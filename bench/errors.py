"""The errors that a user can mend. Anything else that is raised is a bug in bench."""


class BenchError(Exception):
    """Bad input or an unusable environment. The command prints the message and exits with 2."""


class NothingToMeasure(BenchError):
    """The selection leaves no case. The command exits with 3."""
