"""Every act, by every role, sent straight to its address."""

from datetime import date, timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from billing import models as m
from billing import tax_invoices
from billing.admin.cells import list_url, url_of
from billing.admin.site import site
from billing.collection.pauses import pause_collection
from billing.purchases import agents
from billing.refunds.requests import request_refund
from billing.sandbox import controls
from billing.sandbox.models import Fault
from config.core import clock
from config.core.models import ApiKey
from config.jobs import inline
from entitlements.access import default_policy
from entitlements.models import Resource, TierPolicy
from notifications import endpoints
from notifications import models as n
from tests.billing.admin.desk import PASSWORD, Desk, act_url, hire

ROLES = ("viewer", "support", "finance", "administrator")
ANY, SUPPORT, FINANCE, ADMIN = ROLES[1:], ROLES[1::2], ROLES[2:], ROLES[3:]
OUTSIDE = {"actor": "api:tests"}
UNSET = ("None", "False", "[]", "{}")
HOOK = "https://hooks.example.com/in"


@pytest.fixture
def world(shop, monkeypatch):
    """One record in the right state for each act."""
    monkeypatch.setattr(endpoints, "check_url", lambda url: None)
    for customer in ("paid", "short", "odd", "leaving", "invoiced", "ahead"):
        shop.adopt(customer)
    controls.decline("short")
    ahead = {"customer": "ahead", "due_date": date(2027, 3, 10), "ceiling": 5000}
    controls.add_agreement(shop.agreement_no("ahead"), **ahead)
    controls.decline("odd", "ACQ.NEW_CODE")
    hook = endpoints.create_endpoint(now=clock.now(), url=HOOK, event_types=["none.none"])
    shop.post(f"subscriptions/{shop.subscription('leaving').id}/cancel")
    shop.until("02-08 22:00")
    now = clock.now()
    shop.start("signing")
    shop.pay("signing", sign=True)
    shop.post("packs", code="p", name="P", amount=100, allowances={"tokens": 5}, valid_days=9)
    tiers = [{"unit_amount": "1"}]
    shop.post("usage_prices", plan="pro", meter="tokens", tiers=tiers, spending_cap=None)
    shop.post("top_ups", customer="paid", pack="p", threshold=1, monthly_limit=500)
    request = {"resource": "/x", "amount": 1}
    proof = controls.pay_challenge(shop.post("paid_requests", **request)["payment_needed"])
    shop.post("paid_requests/redeem", payment_proof=proof, **request)
    limits = {"max_amount": 1, "daily_limit": 1, "merchants": [], "purposes": []}
    for name in ("busy", "idle"):
        agent = shop.post("agents", customer="paid", name=name, **limits)
    agents.pause_agent(agent_id=agent["id"], now=now, **OUTSIDE)
    for customer in ("paid", "invoiced"):
        invoice = tax_invoices.request_invoice(
            bill_id=shop.bill(customer).id, title="T", tax_number="", now=now, **OUTSIDE
        )
    tax_invoices.record_issue(invoice_id=invoice.id, number="1", now=now, **OUTSIDE)
    request_refund(bill_id=invoice.bill_id, amount=1, reason="x", now=now, **OUTSIDE)
    inline.run_due()
    pause_collection(
        scope="subscription", target=shop.subscription("odd").id, reason="x", now=now, **OUTSIDE
    )
    stamp = {"reason": "x", "created_at": now}
    m.RefundApproval.objects.create(
        kind="refund", customer_id="paid", bill=shop.bill("paid"), amount=1, asked_by="x", **stamp
    )
    m.BulkJob.objects.create(
        kind="query", bill_ids=[], total=0, next_action_at=now + timedelta(days=1), **stamp
    )
    m.ReconciliationRun.objects.create(day=now.date(), source="empty", created_at=now)
    m.MonthlyClose.objects.create(month=now.date(), figures={}, created_at=now)
    m.CollectionPolicy.objects.create(plan=m.Plan.objects.get())
    TierPolicy.objects.create(cohort="vip")
    n.Wording.objects.create(kind="receipt", locale="en", title="Thanks")
    n.WebhookDelivery.objects.create(
        endpoint=hook, event=n.EventRecord.objects.first(), status="failed", created_at=now
    )
    return shop


def unchanged(desk, target, act):
    """What the form offers before anything is typed."""
    form = desk.get(act_url(target, act)).context["act"]
    return {field.name: field.value() for field in form if str(field.value()) not in UNSET}


def script(shop):
    """Each act's record, the roles that may perform it, and its input."""
    paid, short = shop.bill("paid"), shop.bill("short")
    customer, subscription, colleague = paid.customer, paid.subscription, hire("viewer", "other")
    case, plan, hook = (
        m.Case.objects.get(kind="unmapped_code"),
        m.Plan.objects.get(),
        n.WebhookEndpoint.objects.get(),
    )
    approval, wording = m.RefundApproval.objects.get(), n.Wording.objects.get()
    policy, asked = m.CollectionPolicy.objects.get(plan=plan), paid.tax_invoice
    sale = {"code": "new", "name": "New", "amount": "9.90", "allowances": "tokens 5"}
    columns = b"customer,email,plan,agreement_no,current_period_start,current_period_end\n"
    file = columns + b"new,new@example.com,pro,,2027-02-01,2027-03-01\n"
    statement = controls.statement_csv(date(2027, 2, 7))
    return [
        (paid, "ask_channel", ANY, {}),
        (short, "retry_now", SUPPORT, {}),
        (short, "send_pay_link", SUPPORT, {}),
        (paid, "grant_again", SUPPORT, {}),
        (short, "pay_offline", FINANCE, {"reference": "T1"}),
        (short, "close_bill", FINANCE, {}),
        (paid, "refund", ANY, {}),
        (paid, "refund_and_cancel", ANY, {}),
        (paid, "log_complaint", ANY, {"topic": "other"}),
        (m.Bill, "bulk_query", ANY, {}),
        (m.Bill, "bulk_retry", SUPPORT, {}),
        (m.BulkJob.objects.get(), "stop_job", ANY, {}),
        (customer, "give_goodwill", SUPPORT, {"meter": "tokens", "quantity": 5}),
        (customer, "log_complaint", ANY, {"topic": "other"}),
        (customer, "export_evidence", ANY, {}),
        (customer, "erase_customer", ADMIN, {}),
        (subscription, "cancel", ANY, {"timing": "cancel"}),
        (subscription, "extend_grace", SUPPORT, {}),
        (subscription, "pause_subscription", ANY, {}),
        (shop.subscription("leaving"), "undo_cancellation", SUPPORT, {}),
        (shop.subscription("ahead"), "settle_date_ahead", FINANCE, {"finding": "owed"}),
        (shop.subscription("signing"), "ask_about_subscription", ANY, {}),
        (m.Subscription, "import_subscriptions", ADMIN, {"file": file}),
        (m.Subscription, "release_imports", ADMIN, {}),
        (n.NoticeRecord.objects.filter(kind="receipt")[0], "resend_notice", SUPPORT, {}),
        (case, "map_code", SUPPORT, {"failure_class": "funds"}),
        (case, "add_note", ANY, {}),
        (case, "assign", ANY, {}),
        (case, "export_evidence", ANY, {}),
        (case, "close_case", ANY, {}),
        (approval, "approve", FINANCE, {}),
        (approval, "reject", FINANCE, {}),
        (m.Pause, "pause_collection", ANY, {"target": "all:"}),
        (m.Pause.objects.get(), "resume_collection", ANY, {}),
        (m.ReconciliationRun, "reconcile", FINANCE, {"day": "2027-02-07", "file": statement}),
        (m.ReconciliationRun.objects.get(), "export_books", FINANCE, {"format": "csv"}),
        (m.MonthlyClose, "close_month", FINANCE, {"month": "2027-01"}),
        (m.MonthlyClose.objects.get(), "export_books", FINANCE, {"format": "xlsx"}),
        (asked, "record_invoice", FINANCE, {"number": "2"}),
        (asked, "reject_invoice", FINANCE, {}),
        (shop.bill("invoiced").tax_invoice, "record_reversal", FINANCE, {"number": "3"}),
        (m.Plan, "add_plan", FINANCE, {**sale, "interval": "month", "channel": "alipay"}),
        (plan, "edit_plan", FINANCE, {"amount": "60"}),
        (plan, "apply_price", FINANCE, {}),
        (m.Pack, "add_pack", FINANCE, sale),
        (m.Pack.objects.get(), "edit", FINANCE, {"name": "Q"}),
        (
            m.UsagePrice,
            "set_usage_price",
            FINANCE,
            {"plan": plan.id, "meter": "tokens", "tiers": "2 10\n1"},
        ),
        (m.UsagePrice.objects.get(), "retire_usage_price", FINANCE, {}),
        (m.TopUp.objects.get(), "stop_top_up", SUPPORT, {}),
        (m.Agent.objects.get(name="busy"), "pause_agent", SUPPORT, {}),
        (m.Agent.objects.get(name="idle"), "resume_agent", SUPPORT, {}),
        (m.PaidRequest.objects.get(), "report_fulfilment", SUPPORT, {}),
        (Resource, "add", ADMIN, {"code": "r", "meter": "tokens", "cost_class": "low"}),
        (Resource.objects.get(), "edit", ADMIN, {"cost_class": "high"}),
        (m.CollectionPolicy, "add", ADMIN, {}),
        (policy, "edit", ADMIN, {"retry_minutes": "5，10"}),
        (policy, "delete", ADMIN, {}),
        (TierPolicy, "add_tier_policy", ADMIN, {"plan_code": "pro"}),
        (default_policy(), "edit", ADMIN, {"suspended_after_hours": 96}),
        (TierPolicy.objects.get(cohort="vip"), "delete_tier_policy", ADMIN, {}),
        (m.ErrorCode.objects.first(), "edit", SUPPORT, {"retry_limit": 1}),
        (n.Wording, "add_wording", SUPPORT, {"kind": "refund", "locale": "en"}),
        (wording, "edit_wording", SUPPORT, {"title": "Thank you"}),
        (wording, "delete", ADMIN, {}),
        (n.WebhookEndpoint, "add_endpoint", ADMIN, {"url": HOOK}),
        (hook, "edit_endpoint", ADMIN, {"description": "Backend"}),
        (hook, "resend_failed_webhooks", ADMIN, {}),
        (hook, "rotate_secret", ADMIN, {}),
        (hook, "delete_endpoint", ADMIN, {}),
        (n.WebhookDelivery.objects.get(), "resend_webhook", ADMIN, {}),
        (
            type(colleague),
            "add_staff",
            ADMIN,
            {"username": "new", "role": "support", "first_password": PASSWORD},
        ),
        (colleague, "change_role", ADMIN, {"role": "finance"}),
        (colleague, "reset_sign_in", ADMIN, {"first_password": PASSWORD}),
        (ApiKey, "add_api_key", ADMIN, {"key_name": "k", "scope": "gate"}),
        (ApiKey.objects.get(), "revoke_api_key", ADMIN, {}),
        (Fault, "move_clock", ANY, {"days": 0, "minutes": 1}),
        (Fault, "inject_fault", ANY, {"kind": "decline"}),
        (Fault, "clear_faults", ANY, {}),
    ]


def audit():
    return list(
        m.History.objects.filter(action__startswith="staff.").values_list("action", "actor")
    )


def test_each_act_works_for_its_roles_and_for_no_other(world):
    desks, acts = {role: Desk(role) for role in ROLES}, script(world)
    offered = {
        (model, act.name)
        for model, page in site._registry.items()
        for act in (*page.acts, *page.list_acts)
    }
    assert {(target._meta.model, name) for target, name, *_ in acts} == offered

    for target, name, roles, typed in acts:
        usual = {**unchanged(desks["administrator"], target, name), **typed}
        for role, desk in desks.items():
            fields = (
                {**usual, "file": SimpleUploadedFile("a.csv", usual["file"])}
                if "file" in usual
                else usual
            )
            with transaction.atomic():
                if role in roles:
                    desk.do(target, name, **fields)
                    assert audit() == [(f"staff.{name}", f"staff:{role}")]
                else:
                    assert desk.post(target, name, **fields).status_code in (302, 403)
                    assert audit() == [], (name, role)
                transaction.set_rollback(True)


def test_every_page_opens_with_names_for_all_that_it_shows(world, monkeypatch):
    unnamed = set()
    monkeypatch.setattr("billing.admin.vocabulary.capfirst", lambda key: unnamed.add(key) or key)
    desk = Desk("administrator", language="zh-hans")
    assert "首次扣款成功率" in desk.read("/admin/")
    for model, page in site._registry.items():
        desk.get(model)
        for row in page.rows()[:1]:
            desk.get(row)
        for act in page.list_acts:
            desk.get(act_url(model, act.name))
    for customer in ("paid", "odd", "leaving", "invoiced"):
        desk.get(m.Customer(id=customer))
    assert unnamed == set()


def test_pages_outside_a_role_are_refused_and_left_out_of_its_menu(shop):
    desk, key = Desk("support"), ApiKey.objects.get()
    assert desk.client.get(list_url(ApiKey)).status_code == 403
    assert desk.client.get(url_of(key)).status_code == 403
    assert "API keys" not in desk.read(m.Bill)


def test_nobody_can_edit_or_delete_a_bill(shop, admin):
    shop.start()
    bill = shop.bill()
    admin.client.post(url_of(bill), {"status": "success", "amount": 1, "_save": "1"})
    assert admin.client.post(url_of(bill).replace("change", "delete")).status_code == 404
    assert (shop.bill().status, shop.bill().amount) == (bill.status, 5000)


def test_an_administrator_cannot_demote_themselves(admin):
    admin.post(admin.user, "change_role", role="viewer")
    admin.user.refresh_from_db()
    assert admin.user.is_superuser
