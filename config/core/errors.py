"""Errors that a caller can act on. Each has a stable code."""

from typing import Any


class DomainError(Exception):
    code = "invalid_request"
    status = 400

    def __init__(self, message: str, *, param: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.param = param
        self.details = details


class NotFound(DomainError):
    code = "not_found"
    status = 404


class Conflict(DomainError):
    """The record's state does not allow this."""

    code = "conflict"
    status = 409


class IdempotencyConflict(Conflict):
    code = "idempotency_conflict"
