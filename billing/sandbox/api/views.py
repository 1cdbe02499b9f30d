"""`/api/v1/test/*`: the controls, for tests written in any language."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from billing.sandbox import controls
from billing.sandbox.api import serializers as forms
from billing.sandbox.gateway.environment import read_environment
from billing.sandbox.models import Fault
from config.api.views import RecordViewSet, idempotent, parse
from config.core import clock
from config.core.models import Scope, TestClock

LINK_ACTIONS: dict[str, Callable[[str], object]] = {
    "confirm": controls.pay_link,
    "pay_only": partial(controls.pay_link, sign=False),
    "sign_only": controls.sign_link,
    "open": controls.open_link,
}
documented = partial(extend_schema, tags=["sandbox"])


@documented()
class FaultViewSet(mixins.DestroyModelMixin, RecordViewSet[Fault]):
    """Faults that the simulated gateway has yet to act out."""

    queryset = Fault.objects.all()
    serializer_class = forms.FaultSerializer
    filterset_fields = ("customer",)

    @documented(request=forms.NewFaultSerializer, responses={201: forms.FaultSerializer})
    @idempotent()
    def create(self, request: Request) -> Response:
        fault = parse(forms.NewFaultSerializer, request.data)
        customer = fault.pop("customer")
        return self.present(controls.inject("" if customer == "*" else customer, **fault), 201)


class SandboxViewSet(viewsets.ViewSet):
    scopes = (Scope.BILLING,)

    @documented(responses=forms.TestClockSerializer)
    @action(detail=False)
    def clock(self, request: Request) -> Response:
        """Business time."""
        ticking = not TestClock.objects.filter(ticking=False).exists()
        return Response(forms.TestClockSerializer({"now": clock.now(), "ticking": ticking}).data)

    @documented(request=forms.TestClockSerializer, responses=forms.TestClockSerializer)
    @clock.mapping.post
    @idempotent(calls_channel=True)
    def move_clock(self, request: Request) -> Response:
        """Sets business time for every process, doing the work that falls due on the way."""
        wanted = parse(forms.TestClockSerializer, request.data)
        controls.move_clock(wanted["now"], run=wanted["run"], ticking=wanted["ticking"])
        return Response(forms.TestClockSerializer(wanted).data)

    @documented(responses=forms.BehaviourSerializer)
    @action(detail=False)
    def behaviour(self, request: Request) -> Response:
        """The gateway's switches."""
        return Response(asdict(read_environment().behaviour))

    @documented(request=forms.BehaviourSerializer, responses=forms.BehaviourSerializer)
    @behaviour.mapping.post
    @idempotent()
    def change_behaviour(self, request: Request) -> Response:
        """Sets the switches given."""
        return Response(asdict(controls.behave(**parse(forms.BehaviourSerializer, request.data))))

    @documented(parameters=[forms.MoneyFilterSerializer], responses=forms.MoneySerializer)
    @action(detail=False)
    def money(self, request: Request) -> Response:
        """The gateway's own record of money moved."""
        filters = parse(forms.MoneyFilterSerializer, request.query_params)
        money = controls.money(**filters)
        latest = controls.payments(**filters).order_by("-paid_at", "-order_no")[:100]
        record = {**asdict(money), "net": money.net, "latest": latest}
        return Response(forms.MoneySerializer(record).data)

    @documented(request=forms.LinkSerializer, responses=forms.LinkSerializer)
    @action(detail=False, methods=["post"])
    @idempotent()
    def cashier(self, request: Request) -> Response:
        """Does what a customer would with a link to the gateway."""
        cashier_link = parse(forms.LinkSerializer, request.data)
        LINK_ACTIONS[cashier_link["action"]](cashier_link["url"])
        return Response(cashier_link)

    @documented(request=forms.AgreementEndSerializer, responses=forms.AgreementEndSerializer)
    @action(detail=False, methods=["post"])
    @idempotent()
    def end_agreement(self, request: Request) -> Response:
        """The customer unsigns in Alipay, or the agreement expires."""
        ending = parse(forms.AgreementEndSerializer, request.data)
        end = controls.unsign if ending["how"] == "unsign" else controls.expire_agreement
        end(ending["agreement_no"])
        return Response(ending)

    @documented(request=forms.ConsoleRefundSerializer, responses=forms.ConsoleRefundSerializer)
    @action(detail=False, methods=["post"])
    @idempotent()
    def console_refund(self, request: Request) -> Response:
        """A refund made in Alipay's merchant console."""
        refund = controls.refund_in_console(**parse(forms.ConsoleRefundSerializer, request.data))
        return Response({"order_no": refund.trade_id, "amount": refund.amount})

    @documented(request=forms.ChallengeSerializer, responses=forms.ChallengeSerializer)
    @action(detail=False, methods=["post"])
    @idempotent()
    def pay_challenge(self, request: Request) -> Response:
        """An agent pays an HTTP 402 challenge."""
        challenge = parse(forms.ChallengeSerializer, request.data)
        return Response({"payment_proof": controls.pay_challenge(**challenge)})
