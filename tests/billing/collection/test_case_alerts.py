from django.utils import translation

from billing.collection.unit_of_work import unit_of_work
from billing.models import Case, CaseKind
from config.core import clock
from notifications.models import Alert, EventRecord


def test_an_urgent_case_alerts_programs_in_english_and_staff_in_their_language(shop):
    shop.adopt()
    with translation.override("zh-hans"), unit_of_work(clock.now()) as uow:
        uow.open_case(CaseKind.AMOUNT_MISMATCH, "B1A1", shop.subscription(), code="X")
    case, alert = Case.objects.get(), Alert.objects.get()
    event = EventRecord.objects.get(type="alert.raised").data
    assert event["subject"] == "Urgent case: Amount Mismatch"
    assert event["body"] == f"Case {case.id} about B1A1, ¥50.00 at stake. {{'code': 'X'}}"
    with translation.override("en"):
        assert alert.get_subject_display() == "Urgent case: Amounts differ"
    with translation.override("zh-hans"):
        assert alert.get_subject_display() == "紧急工单：金额不符"
