"""Answers one request, acting out whatever fault it meets."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction

from billing.sandbox.gateway import owners, statements, wire
from billing.sandbox.gateway.call import Call, Refusal, Reply, accept
from billing.sandbox.gateway.environment import read_environment
from billing.sandbox.gateway.faults import CHARGES, Occasion, take_fault
from billing.sandbox.gateway.methods import METHODS
from billing.sandbox.models import Fault, FaultKind, LateCall

# A charge acts these out itself, after its rules and beside its trade.
CHARGE_FAULTS = (FaultKind.DECLINE, FaultKind.PENDING, FaultKind.STALL)
DELAYS = (FaultKind.PENDING, FaultKind.STALL, FaultKind.DELIVER_LATE)
SILENCES = (FaultKind.STALL, FaultKind.LOSE_REPLY)


class NoReply(Exception):
    def __init__(self, kind: str) -> None:
        super().__init__(f"The sandbox acted out the fault {kind}")
        self.kind = kind


@dataclass(frozen=True)
class Response:
    body: bytes
    status: int = 200
    content_type: str = "text/html;charset=utf-8"


def answer(params: Mapping[str, str]) -> Response:
    try:
        call = accept(params, read_environment())
        if call.method not in METHODS:
            raise Refusal("isv.invalid-method", f"The sandbox does not serve {call.method}")
    except Refusal as refusal:
        is_unsigned = refusal.code == "isv.invalid-app-id" or "missing" in refusal.code
        content = wire.reply_content(refusal.as_reply())
        signature = None if is_unsigned else wire.sign(content)
        return Response(wire.envelope(params.get("method", ""), content, signature))
    order_no = call.fields.get("out_trade_no")
    occasion = Occasion(call.method, False, order_no, call.env, lambda: owners.of_call(call))
    fault = take_fault(occasion)
    if fault is None:
        return _signed(call, _perform(call))
    return _corrupt(call, _perform_despite(call, fault), fault.kind)


def download(token: str) -> Response:
    if archive := statements.download(token):
        return Response(archive, content_type="application/zip")
    return Response(b"<html><body>This link has expired.</body></html>", 403)


def _perform(call: Call) -> Reply:
    with transaction.atomic():
        try:
            return {"code": "10000", "msg": "Success", **METHODS[call.method](call)}
        except Refusal as refusal:
            return refusal.as_reply()


def _perform_despite(call: Call, fault: Fault) -> Reply:
    if call.method in CHARGES and fault.kind in CHARGE_FAULTS:
        call.fault = fault
    elif fault.kind == FaultKind.DECLINE:
        return Refusal(fault.code, "Declined by the sandbox").as_reply()
    elif fault.kind in DELAYS:
        due_at = call.now + timedelta(seconds=fault.delay_seconds)
        LateCall.objects.create(params=dict(call.params), due_at=due_at)
        raise NoReply(fault.kind)
    elif fault.kind in (FaultKind.UNREACHABLE, FaultKind.LOSE_REQUEST):
        raise NoReply(fault.kind)
    return _perform(call)


def _signed(call: Call, reply: Reply, charset: str = "utf-8") -> Response:
    content = wire.reply_content(reply, charset)
    body = wire.envelope(call.method, content, wire.sign(content))
    return Response(body, content_type=f"text/html;charset={charset}")


def _corrupt(call: Call, reply: Reply, kind: str) -> Response:
    if kind in SILENCES:
        raise NoReply(kind)
    match kind:
        case FaultKind.SERVER_ERROR:
            return Response(b"<html><body><h1>502 Bad Gateway</h1></body></html>", 502)
        case FaultKind.SYSTEM_ERROR:
            return _signed(call, Refusal("isp.unknow-error", "系统繁忙").as_reply(), "GBK")
        case FaultKind.GARBLED:
            return Response(wire.envelope(call.method, wire.reply_content(reply), None)[:-9])
        case FaultKind.BAD_SIGNATURE | FaultKind.UNSIGNED:
            signature = None if kind == FaultKind.UNSIGNED else wire.sign(b"something else")
            return Response(wire.envelope(call.method, wire.reply_content(reply), signature))
    return _signed(call, reply)


def receive_late_calls(now: datetime) -> int:
    """Carries out delayed calls, although nobody is waiting for their replies any more."""
    with transaction.atomic():
        due = LateCall.objects.filter(due_at__lte=now).order_by("due_at", "id")
        late = due.select_for_update(skip_locked=True).first()
        if late is None:
            return 0
        _perform(accept(late.params, read_environment(now)))
        late.delete()
    return 1
