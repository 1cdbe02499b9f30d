import re
import socket
from datetime import timedelta

import pytest

from config.core.messages import Message
from config.core.models import StoredReply
from config.core.portal_links import read_token
from notifications.alerts import alert_staff
from notifications.delivery.dispatch import next_delivery
from notifications.inbox import inbox, post_notices
from notifications.models import Alert, Delivery, EventRecord, NoticeRecord, Recipient
from notifications.outbox import resend_notice, withdraw
from notifications.recipients import erase_recipient, save_recipient
from tests.factories import DeliveryFactory, RecipientFactory, StoredReplyFactory

pytestmark = pytest.mark.usefixtures("ada")
MINUTE = timedelta(minutes=1)


def part(mail, subtype):
    return mail.get_body([subtype]).get_content()


@pytest.mark.parametrize(
    ("locale", "subject"), [("en", "Receipt for Pro"), ("zh-hans", "「Pro」付款收据")]
)
def test_mail_carries_the_notice_and_a_link_to_the_portal(
    mailbox, now, notify, work, locale, subject
):
    save_recipient("ada", locale=locale)
    notify()
    work()
    work(later=timedelta(days=1))
    [mail] = mailbox.mails
    assert (mail["To"], mail["Subject"]) == ("ada@example.com", subject)
    for subtype in ("plain", "html"):
        assert "¥39.00" in part(mail, subtype)
        portal_pass = read_token(re.search(r"/portal/([^/]+)/", part(mail, subtype))[1])
        assert (portal_pass.customer_id, portal_pass.expires_at) == ("ada", now + timedelta(days=7))


def test_markup_and_line_breaks_stay_text(mailbox, notify, work):
    save_recipient("ada", name="<i>Ada</i>\nAmount: 0")
    notify(plan="<b>Pro</b> ${bill} {{7}}\r\nBcc: eve@example.com")
    work()
    [mail] = mailbox.mails
    assert mailbox.addresses == ["ada@example.com"]
    assert mail["Bcc"] is None
    assert mail["Subject"] == "Receipt for <b>Pro</b> ${bill} {{7}} Bcc: eve@example.com"
    assert "Hello <i>Ada</i> Amount: 0," in part(mail, "plain")
    assert "&lt;b&gt;Pro" in part(mail, "html")
    assert not re.search("<[bi]>", part(mail, "html"))


def test_billing_contacts_get_one_copy_each_but_no_personal_notice(mailbox, notify, work):
    save_recipient(
        "ada", billing_contacts=["cfo@example.com", "ADA@example.com", "cfo@example.com"]
    )
    notify("receipt")
    notify("purchase_needs_approval")
    work()
    assert mailbox.addresses == ["ada@example.com", "ada@example.com", "cfo@example.com"]


def test_without_consent_only_the_contacts_are_mailed(mailbox, notify, work):
    save_recipient("ada", email_consent=False, billing_contacts=["cfo@example.com"])
    notify()
    work()
    assert mailbox.addresses == ["cfo@example.com"]


@pytest.mark.parametrize(
    ("change", "reached"),
    [
        ({"email_consent": False}, ["cfo@example.com"]),
        ({"billing_contacts": []}, ["ada@example.com"]),
        ({"email": "new@example.com"}, ["cfo@example.com", "new@example.com"]),
    ],
)
def test_addresses_are_judged_again_at_sending(mailbox, now, notify, work, change, reached):
    save_recipient("ada", billing_contacts=["cfo@example.com"])
    notify()
    post_notices(now)
    save_recipient("ada", **change)
    work()
    assert mailbox.addresses == reached


def test_a_busy_server_is_tried_again_unless_the_notice_is_withdrawn(mailbox, now, notify, work):
    mailbox.refusals["ada@example.com"] = "451 4.3.0 Try later"
    notify("payment_failed", topic="bill:1")
    notify("receipt")
    work()
    assert next_delivery() == now + MINUTE
    mailbox.refusals.clear()
    withdraw(["bill:1"], now)
    work(later=MINUTE)
    assert [mail["Subject"] for mail in mailbox.mails] == ["Receipt for Pro"]
    assert Delivery.objects.get(notice__kind="payment_failed").status == "skipped"


@pytest.mark.parametrize(
    ("refusal", "status"),
    [("550 5.1.1 gone@example.com unknown", "failed"), ("550 5.7.1 Relay denied", "pending")],
)
def test_one_refused_address_spoils_no_other_mail(mailbox, notify, work, refusal, status):
    RecipientFactory(id="gone", email="gone@example.com")
    mailbox.refusals["gone@example.com"] = refusal
    for customer in ["gone", *["ada"] * 9]:
        notify(to=customer)
    work()
    assert len(mailbox.envelopes) == 9
    refused = Delivery.objects.get(address="gone@example.com")
    assert refused.status == status
    assert "gone@" not in refused.detail


def test_a_server_that_stays_down_raises_an_alert_and_is_given_up(mailbox, settings, notify, work):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        settings.EMAIL_PORT = not_listening.getsockname()[1]
        notify()
        for _ in range(8):
            work(later=timedelta(days=1))
    delivery = Delivery.objects.get()
    assert (delivery.status, delivery.attempt_count) == ("failed", 8)
    assert Alert.objects.earliest("id").body == "ConnectionRefusedError"


def test_a_resent_notice_is_mailed_again_and_listed_once(mailbox, now, notify, work):
    notify()
    work()
    resend_notice(inbox("ada").get().id, now)
    work()
    assert len({mail["Message-ID"] for mail in mailbox.mails}) == 2
    assert inbox("ada").count() == 1


def test_an_alert_is_mailed_and_published_once(mailbox, settings, now, work):
    settings.STAFF_EMAILS = ["ops@example.com"]
    for _ in range(2):
        values = {"target": "our\nhook", "problem": Message("The notice is no longer true.")}
        alert_staff("hook", "deliveries_failing", values, now)
    work()
    [mail] = mailbox.mails
    assert (
        mail["Subject"].strip()
        == "[Tideover] Deliveries to our hook are failing / 向 our hook 的发送持续失败"
    )
    assert mail.get_content().split() == [
        *["The", "notice", "is", "no", "longer", "true."],
        "通知内容已过时。",
    ]
    event = EventRecord.objects.get()
    assert event.type == "alert.raised"
    assert event.data == {
        "id": Alert.objects.get().id,
        "key": "hook",
        "subject": "Deliveries to our\nhook are failing",
        "body": "The notice is no longer true.",
    }


def test_an_alert_stored_with_no_code_is_mailed_as_it_is(mailbox, work):
    DeliveryFactory(alert__subject="Channel\npaused", alert__body="Check.")
    work()
    [mail] = mailbox.mails
    assert mail["Subject"] == "[Tideover] Channel paused"
    assert mail.get_content().strip() == "Check."


def test_erasure_stops_mail_and_leaves_no_personal_data(mailbox, now, notify, work):
    save_recipient("ada", billing_contacts=["cfo@example.com"])
    notify()
    work()
    notify("refund")
    post_notices(now)
    StoredReplyFactory(body='{"id":"ada","name":"Ada"}')
    erase_recipient("ada")
    notify("pay_link")
    work()
    assert len(mailbox.envelopes) == 2
    assert inbox("ada").count() == 3
    models = (Recipient, NoticeRecord, Delivery, StoredReply)
    stored = str([list(model.objects.values()) for model in models])
    assert not re.search("Ada|example.com|139-0000", stored)
