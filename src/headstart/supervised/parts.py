"""The parts of a split."""

from enum import IntEnum


class Part(IntEnum):
    """The part that an example is in."""

    NONE = 0
    TRAIN = 1
    VALIDATION = 2
    TEST = 3
