"""One id per request or task, shared by its reply, its log lines and its history."""

from contextvars import ContextVar

current_request_id: ContextVar[str] = ContextVar("request_id", default="")
