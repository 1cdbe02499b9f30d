"""A record's page shows nothing of another record's, and nothing that its list masks."""

from billing.models import CollectionPolicy, ErrorCode, History
from config.core import clock
from tests import factories
from tests.billing.admin.desk import Desk, form_of

EMAIL = "wang.xm@example.com"


def test_an_address_in_a_records_name_is_masked_in_its_title_and_in_search(shop, support):
    agent = factories.AgentFactory(name=f"Bot of {EMAIL}")
    factories.CustomerFactory(id=agent.id)
    viewer = Desk("viewer")

    for page, query in ((agent, {}), ("/admin/search/", {"q": agent.id})):
        masked = viewer.get(page, **query).text
        assert EMAIL not in masked
        assert "Bot of w***@example.com" in masked
        assert f"Bot of {EMAIL}" in support.read(page, **query)


def test_djangos_autocomplete_lists_no_names(shop):
    factories.AgentFactory(name=f"Bot of {EMAIL}")
    field = {"app_label": "billing", "model_name": "purchase", "field_name": "agent"}

    reply = Desk("viewer").client.get("/admin/autocomplete/", field)

    assert reply.status_code == 404
    assert EMAIL not in reply.text


def test_an_edit_shows_only_on_its_own_record_when_another_has_the_same_number(shop, admin):
    code = ErrorCode.objects.order_by("pk").last()
    CollectionPolicy.objects.all().delete()
    policy = factories.CollectionPolicyFactory(id=code.pk)
    typed = {each.name: each.value() for each in form_of(admin.get(code)) if each.value()}

    admin.do(code, "edit", **typed | {"retry_limit": 1, "reason": "One retry is enough."})

    assert "One retry is enough." in admin.read(code)
    assert "One retry is enough." not in admin.read(policy)
    assert History.objects.get(action="staff.edit").record_id == f"errorcode:{code.pk}"


def test_an_entry_that_names_its_record_by_number_alone_still_shows(shop, admin):
    code = ErrorCode.objects.first()
    entry = {"action": "staff.edit", "actor": "staff:amy", "reason": "From before."}
    History.objects.create(record_id=code.pk, at=clock.now(), **entry)

    assert "From before." in admin.read(code)
