"""Failures that a user can act on. Each message names the cause and the next step."""


class ActiondError(Exception):
    """`status` is the HTTP status that the failure is reported with."""

    status = 500


class UnauthorizedError(ActiondError):
    status = 401


class ForbiddenError(ActiondError):
    status = 403


class NotFoundError(ActiondError):
    status = 404


class ConflictError(ActiondError):
    status = 409


class TooLargeError(ActiondError):
    status = 413


class InvalidError(ActiondError):
    """A bad option, or input that is not readable video."""

    status = 422


class CrashError(InvalidError):
    """A decoder died or hung. Something outside may have killed it, so another try is worthwhile."""


class SourceError(ActiondError):
    """A URL or camera that the user named could not be read."""

    status = 424


class BusyError(ActiondError):
    status = 429


class UnavailableError(ActiondError):
    status = 503


def from_status(status: int, detail: str) -> ActiondError:
    """Rebuild an error that crossed the broker as plain data."""
    kinds = {kind.status: kind for kind in ActiondError.__subclasses__()}
    return kinds.get(status, ActiondError)(detail)
