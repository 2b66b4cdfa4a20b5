"""Errors whose message is written for the user."""


class ToolwalkError(Exception):
    """The base of every error that toolwalk raises on purpose."""


class InputError(ToolwalkError):
    """A file, setting or argument is wrong."""


class ModelError(ToolwalkError):
    """A model cannot be used at all. The run stops and can be resumed."""


class RunError(ToolwalkError):
    """A run folder is busy, cannot be written, or lacks what was asked of it."""


class BudgetSpent(RunError):
    """The next request might pass a cap."""


class ReplyError(ToolwalkError):
    """One request got no usable reply. Its attempt ends and the run goes on."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class ToolwalkWarning(UserWarning):
    """Something was left out, or may spoil training."""
