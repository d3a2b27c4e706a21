"""The statuses with which the command ends."""

from enum import IntEnum


class ExitStatus(IntEnum):
    """How a command ended. Of the first three, a larger one is worse."""

    OK = 0
    # A claim is not as stated, a certificate is rejected, a document is stale, or two routes to a result differ.
    FAILED = 1
    BAD_INPUT = 2
    # As a shell reports SIGINT and SIGPIPE.
    INTERRUPTED = 130
    CLOSED_PIPE = 141
