from enum import StrEnum


class Order(StrEnum):
    """What one process can ask of the worker that has a turn, in whichever process that is."""

    STOP = "stop"
    READ_DECISIONS = "read_decisions"
    REDRAW = "redraw"
