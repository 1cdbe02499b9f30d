import pytest
from factory import Trait
from factory.django import DjangoModelFactory

from billing.reconciliation.invariants import find_breaches
from tests import factories

FACTORIES = [
    each
    for each in vars(factories).values()
    if isinstance(each, type) and issubclass(each, DjangoModelFactory) and not each._meta.abstract
    # These are made only for another record.
    if each not in (factories.HistoryFactory, factories.ServiceFactFactory)
]


def traits_of(factory):
    return [name for name, value in factory._meta.parameters.items() if isinstance(value, Trait)]


@pytest.mark.parametrize(
    ("factory", "traits"),
    [
        pytest.param(factory, traits, id="-".join([factory.__name__, *traits]))
        for factory in FACTORIES
        for traits in [{}, *({name: True} for name in traits_of(factory))]
    ],
)
def test_a_factory_gives_a_valid_record_that_keeps_the_promises(now, factory, traits):
    record = factory(**traits)
    # A protected status cannot be assigned, which validating it would do.
    record.clean_fields(exclude=["status"])
    assert find_breaches() == []


def test_related_records_belong_together(now):
    refund = factories.RefundFactory(succeeded=True, amount=700)
    assert refund.bill.refunded_amount == refund.attempt.refunds_committed == 700
    assert list(refund.bill.attempts.all()) == [refund.attempt]
    assert refund.bill.customer == refund.bill.subscription.customer


def test_the_gate_serves_a_grant(api):
    grant = factories.GrantFactory(account__id=factories.CustomerFactory().id)
    call = {"customer": grant.account_id, "resource": factories.ResourceFactory().code}
    assert api.post("/api/v1/reservations", {**call, "quantity": 1000}).status_code == 201
    assert api.post("/api/v1/reservations", {**call, "quantity": 1}).status_code == 402


@pytest.mark.parametrize(("role", "status"), [("support", 403), ("finance", 200)])
def test_a_staff_user_has_the_powers_of_their_role(db, client, role, status):
    client.force_login(factories.StaffUserFactory(role=role))
    assert client.get("/admin/billing/history/").status_code == status
