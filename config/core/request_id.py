"""One id per request or worker round, shared by its reply, its log lines and its history."""

from contextvars import ContextVar

current_request_id: ContextVar[str] = ContextVar("request_id", default="")
