from datetime import UTC, datetime

import pytest
from django.apps import apps
from django.db import connection, models

from billing.models import Bill, Customer
from config.db.connections import LeanModel

LEAN_MODELS = [model for model in apps.get_models() if issubclass(model, LeanModel)]


@pytest.mark.parametrize("model", LEAN_MODELS)
def test_a_new_row_has_the_values_django_would_give_it(model):
    usual = model.__new__(model)
    models.Model.__init__(usual, pk="same")
    lean = model(**{model._meta.pk.attname: "same"})
    assert vars(lean) | {"_state": None} == vars(usual) | {"_state": None}
    assert lean._state.adding


def test_rows_share_no_default_and_take_related_rows():
    customer = Customer(id="c1")
    first, second = Bill(customer=customer), Bill()
    assert (first.customer, first.customer_id) == (customer, "c1")
    assert first.id != second.id
    assert first.failures is not second.failures


def test_an_unknown_field_is_refused():
    with pytest.raises(TypeError, match="amonut"):
        Bill(amonut=1)


@pytest.mark.django_db
@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_times_come_back_as_they_were_sent(zone):
    sent = (datetime(2027, 2, 3, 4, 5, 6, 700, UTC), datetime(1900, 1, 1, tzinfo=UTC))
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL TIME ZONE %s", [zone])
        cursor.execute("SELECT %s::timestamptz, ARRAY[%s::timestamptz]", sent)
        assert cursor.fetchone() == (sent[0], [sent[1]])
