import hashlib
from datetime import timedelta

from django.db import transaction
from django.http import HttpResponse
from django.urls import path
from django.utils import timezone
from rest_framework import authentication, exceptions, serializers
from rest_framework.response import Response
from rest_framework.views import APIView

from tests.bench.baseline.models import Balance, Hold, Key


class KeyAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request):
        secret = request.headers["Authorization"].removeprefix("Bearer ")
        if not Key.objects.filter(digest=hashlib.sha256(secret.encode()).hexdigest()).exists():
            raise exceptions.AuthenticationFailed
        return None, secret


class HoldSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    customer = serializers.CharField(write_only=True)
    resource = serializers.CharField()
    quantity = serializers.IntegerField(min_value=1)
    expires_at = serializers.DateTimeField(read_only=True)


class Reserve(APIView):
    authentication_classes = [KeyAuthentication]

    def post(self, request):
        serializer = HoldSerializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        values = serializer.validated_data
        key = request.headers["Idempotency-Key"]
        with transaction.atomic():
            balance = Balance.objects.select_for_update().get(customer=values.pop("customer"))
            hold = Hold.objects.filter(key=key).first()
            if hold is None:
                if balance.quota - balance.used - balance.held < values["quantity"]:
                    return Response({"error": "quota_exhausted"}, 402)
                balance.held += values["quantity"]
                balance.save(update_fields=["held"])
                expires_at = timezone.now() + timedelta(seconds=600)
                hold = Hold.objects.create(
                    key=key, balance=balance, expires_at=expires_at, **values
                )
        return Response(HoldSerializer(hold).data, 201)


urlpatterns = [
    path("api/v1/reservations", Reserve.as_view()),
    path("healthz", lambda request: HttpResponse()),
]
