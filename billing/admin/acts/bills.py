"""Getting a bill paid, or giving up on it."""

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing import operations
from billing.admin.acts.base import Act, Outcome
from billing.admin.cells import when
from billing.admin.roles import FINANCE, SUPPORT, Staff
from billing.admin.story import bill_story
from billing.channels.protocol import Result
from billing.collection.retries import earliest_retry
from billing.fulfilment.fulfil import grant_again
from billing.models import Bill, BillStatus, ChannelMessage
from billing.models.attempt import OUTSIDE
from billing.models.bill import WAITING
from billing.subscriptions.cancellation import write_off


class BillAct(Act):
    row: Bill

    @classmethod
    def is_offered(cls, row: Bill, staff: Staff) -> bool:
        return row.status in WAITING

    def news(self) -> str:
        return bill_story(Bill.objects.get(id=self.row.id)).headline


class AskChannel(BillAct):
    title = _("Ask the channel now")
    explanation = _("Asks about every order of this bill and records the answer. It never charges.")
    commits_itself = True

    @classmethod
    def is_offered(cls, row: Bill, staff: Staff) -> bool:
        return row.attempts.exclude(trigger__in=OUTSIDE).exists()

    def run(self) -> Outcome:
        operations.query_now(bill_id=self.row.id, actor=self.staff.actor, now=self.now)
        said = ChannelMessage.objects.filter(customer_id=self.row.customer_id, bill_id=self.row.id)
        latest = said.order_by("-id").first()
        if not latest or latest.at < self.now or latest.result == Result.UNKNOWN:
            return gettext("The channel gave no clear answer. %(news)s") % {"news": self.news()}
        return gettext("The channel answered. %(news)s") % {"news": self.news()}


class RetryNow(BillAct):
    title = _("Retry now")
    explanation = _(
        "Charges the customer's agreement again: at once, or as soon as the channel's hours and "
        "any pause allow."
    )
    roles = SUPPORT
    commits_itself = True

    @classmethod
    def is_offered(cls, row: Bill, staff: Staff) -> bool:
        return earliest_retry(row, staff.now) is not None

    def run(self) -> Outcome:
        operations.retry_now(bill_id=self.row.id, **self.signed)
        bill = Bill.objects.get(id=self.row.id)
        if bill.attempt_count == self.row.attempt_count and bill.next_retry_at:
            planned = gettext("The retry is planned for %(time)s.")
            return planned % {"time": when(bill.next_retry_at)}
        return self.news()


class SendPayLink(BillAct):
    title = _("Send a pay link")
    explanation = _("Sends the customer a link to pay this bill, by every route they accept.")
    roles = SUPPORT

    def run(self) -> None:
        operations.send_pay_link(bill_id=self.row.id, **self.signed)


class GrantAgain(BillAct):
    title = _("Grant again")
    explanation = _("Gives whatever this paid bill should have given. Nothing is given twice.")
    roles = SUPPORT

    @classmethod
    def is_offered(cls, row: Bill, staff: Staff) -> bool:
        return row.status == BillStatus.SUCCESS and not row.released_at

    def run(self) -> None:
        grant_again(bill_id=self.row.id, **self.signed)


class PayOffline(BillAct):
    title = _("Record an offline payment")
    explanation = _(
        "Marks the bill paid in full by money that came another way, such as a bank transfer. "
        "This cannot be undone."
    )
    roles = FINANCE
    commits_itself = True
    reference = forms.CharField(max_length=200)

    def run(self) -> None:
        operations.pay_offline(bill_id=self.row.id, **self.values, **self.signed)


class CloseBill(BillAct):
    title = _("Close the bill")
    explanation = _(
        "Nothing more is owed on this bill. If it pays for a period, the subscription ends too. "
        "This cannot be undone."
    )
    roles = FINANCE
    is_grave = True

    def run(self) -> None:
        write_off(bill_id=self.row.id, **self.signed)
