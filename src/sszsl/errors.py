"""The exceptions that sszsl adds to the built-in ones."""

from typing import Literal

Reason = Literal["unreadable", "blank", "limit"]


class SketchError(ValueError):
    """A sketch or photo that cannot be used. `reason` is "unreadable", "blank" or "limit"."""

    def __init__(self, message: str, reason: Reason = "unreadable") -> None:
        super().__init__(message)
        self.reason = reason
