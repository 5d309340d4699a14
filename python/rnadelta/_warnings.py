"""Hands the warnings of a job to Python's own machinery."""

import inspect
import warnings


class StudyWarning(UserWarning):
    """Something in the study that may change how the result should be read.

    The result is complete all the same, and a summary lists the same sentences under `warnings`.
    """

    __module__ = "rnadelta"


def warn(sentences: list[str]) -> None:
    """Raises each at the line that called the package. The extension calls this after every job."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for sentence in sentences:
        warnings.warn(sentence, StudyWarning, stacklevel=level)
