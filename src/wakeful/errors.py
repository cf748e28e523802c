"""Errors that callers can act on. Each has a stable `code`, and a message that names the cause."""


class WakefulError(Exception):
    code = "error"


class InvalidInput(WakefulError):
    code = "invalid_input"

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field  # a dotted path, such as `budget.max_hops` or `tools[2]`


class TooLarge(WakefulError):
    code = "too_large"

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class Unauthorized(WakefulError):
    """The token is missing, wrong or revoked."""

    code = "unauthorized"


class Forbidden(WakefulError):
    """The token is good, but not for this."""

    code = "forbidden"


class NotFound(WakefulError):
    code = "not_found"


class SessionClosed(WakefulError):
    code = "session_closed"


class IdempotencyConflict(WakefulError):
    code = "idempotency_conflict"


class AlreadyDecided(WakefulError):
    code = "already_decided"


class EditConflict(WakefulError):
    """It has changed since it was read."""

    code = "edit_conflict"


class MailboxFull(WakefulError):
    code = "mailbox_full"


class BudgetSpent(WakefulError):
    code = "budget_spent"


class ConfigError(WakefulError):
    """Settings or an agent definition can't be used."""

    code = "config_error"


class ModelError(WakefulError):
    """A model call failed, and retrying won't help or hasn't helped."""

    code = "model_error"


class StateLocked(WakefulError):
    """Another process is executing runs from this state folder."""

    code = "state_locked"


class Unavailable(WakefulError):
    """The same call may work later: the disk is full, the runtime is shutting down, or the server is away."""

    code = "unavailable"
