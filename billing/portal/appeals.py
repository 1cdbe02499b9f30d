"""Opens a case for a customer's message to support, or adds the message to their open case."""

from datetime import datetime

from billing.collection.locks import lock_customer
from billing.collection.unit_of_work import unit_of_work
from billing.models import Bill, CaseKind, CaseNote, CaseStatus, Customer
from config.core.errors import DomainError

MAX_FURTHER_MESSAGES = 20


class TooManyMessages(DomainError):
    code = "too_many_messages"


def send_appeal(
    customer: Customer, bill: Bill | None, message: str, *, actor: str, now: datetime
) -> None:
    with unit_of_work(now, actor) as uow:
        lock_customer(customer.id)
        earlier = customer.cases.filter(kind=CaseKind.APPEAL, bill=bill)
        case = earlier.filter(status=CaseStatus.OPEN).first()
        if case is None:
            subject = f"{bill.number if bill else customer.sequence}:{earlier.count() + 1}"
            uow.open_case(CaseKind.APPEAL, subject, bill or customer, message=message)
            uow.log(bill or customer, "appeal")
            return
        further = list(case.notes.filter(actor=actor).values_list("text", flat=True))
        if len(further) >= MAX_FURTHER_MESSAGES:
            raise TooManyMessages("The case has enough messages.")
        if message not in (case.facts.get("message"), *further):
            CaseNote.objects.create(case=case, actor=actor, text=message, created_at=now)
