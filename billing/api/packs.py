from django.db.models import Q
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from billing.api.bills import BillSerializer
from billing.api.fields import (
    AmountField,
    CodeField,
    CurrencyField,
    DaysField,
    Device,
    LinkToSign,
    customer_named,
)
from billing.api.plans import Allowances
from billing.models import Pack, TopUp
from billing.purchases.packs import buy_pack, create_pack
from billing.purchases.top_up import set_up_top_up, stop_top_up
from config.api.fields import WholeNumberField
from config.api.views import RecordViewSet, audit, idempotent, parse, post_action
from config.core import clock
from config.core.errors import DomainError, NotFound


def find_pack(name: str) -> Pack | None:
    return Pack.objects.filter(Q(code=name) | Q(id=name)).first()


class PackChanges(serializers.Serializer[None]):
    name = serializers.CharField(max_length=100, required=False)
    on_sale = serializers.BooleanField(required=False)


class NewPack(PackChanges):
    code = CodeField()
    name = serializers.CharField(max_length=100)
    amount = AmountField(min_value=1)
    currency = CurrencyField(required=False)
    allowances = Allowances(allow_empty=False)
    valid_days = DaysField(allow_null=True)


class PackOrder(serializers.Serializer[None]):
    customer = serializers.CharField(max_length=255)
    use_credit = serializers.BooleanField(default=False)


class PackSerializer(serializers.ModelSerializer[Pack]):
    class Meta:
        model = Pack
        fields = [
            *("id", "code", "name", "amount", "currency", "allowances", "valid_days"),
            *("on_sale", "created_at"),
        ]


class Packs(RecordViewSet[Pack]):
    """A pack is named by its code or its id."""

    queryset = Pack.objects.all()
    serializer_class = PackSerializer

    def get_object(self) -> Pack:
        if pack := find_pack(self.kwargs["pk"]):
            return pack
        raise NotFound("No such pack.")

    @extend_schema(request=NewPack, responses={201: PackSerializer})
    @idempotent()
    def create(self, request: Request) -> Response:
        return self.present(create_pack(now=clock.now(), **parse(NewPack, request.data)), 201)

    @extend_schema(request=PackChanges)
    def partial_update(self, request: Request, pk: str) -> Response:
        pack = self.get_object()
        Pack.objects.filter(id=pack.id).update(**parse(PackChanges, request.data))
        return self.present(pack)

    @post_action(request=PackOrder, responses={201: BillSerializer})
    def buy(self, request: Request, pk: str) -> Response:
        """Issues the bill. Unless credit has paid it, go on to `POST /bills/{id}/pay`."""
        data = parse(PackOrder, request.data)
        customer = customer_named(data.pop("customer"))
        bill = buy_pack(customer_id=customer.id, pack=self.get_object(), **audit(request), **data)
        return Response(BillSerializer(bill).data, 201)


class NewTopUp(Device):
    customer = serializers.CharField(max_length=255)
    pack = serializers.CharField(max_length=255, required=False)
    meter = serializers.CharField(
        max_length=100, required=False, help_text="Needed if the pack has several."
    )
    amount = AmountField(min_value=1, required=False, help_text="Credit, instead of a pack.")
    threshold = WholeNumberField(help_text="Units of the meter, or minor units of credit.")
    monthly_limit = AmountField(min_value=1)


class TopUpSerializer(serializers.ModelSerializer[TopUp]):
    status = serializers.CharField()

    class Meta:
        model = TopUp
        fields = [
            *("id", "customer", "status", "agreement", "pack", "meter", "threshold", "amount"),
            *("currency", "monthly_limit", "created_at", "ended_at"),
        ]


class ProposedTopUp(TopUpSerializer, LinkToSign):
    class Meta(TopUpSerializer.Meta):
        fields = [*TopUpSerializer.Meta.fields, "url", "scan", "sdk_order"]


class TopUps(RecordViewSet[TopUp]):
    queryset = TopUp.objects.select_related("agreement")
    serializer_class = TopUpSerializer
    filterset_fields = ["customer"]

    @extend_schema(request=NewTopUp, responses={201: ProposedTopUp})
    @idempotent()
    def create(self, request: Request) -> Response:
        """It starts once the customer has signed at `url`."""
        data = parse(NewTopUp, request.data)
        customer = customer_named(data.pop("customer"))
        if "pack" in data:
            data["pack"] = find_pack(data["pack"])
            if data["pack"] is None:
                raise DomainError("No such pack.", field="pack")
        top_up, link = set_up_top_up(customer_id=customer.id, **audit(request), **data)
        return Response({**TopUpSerializer(top_up).data, **LinkToSign(link).data}, 201)

    @post_action()
    def stop(self, request: Request, pk: str) -> Response:
        stop_top_up(top_up_id=pk, **audit(request))
        return self.present(TopUp(id=pk))
