from django.utils.translation import gettext as _

from billing.admin.acts.books import CloseMonth, ExportBooks, Reconcile
from billing.admin.acts.tax_invoices import RecordInvoice, RecordReversal, RejectInvoice
from billing.admin.cells import Table, table_of
from billing.admin.filters import identified, one_of
from billing.admin.page import Page, Section, register
from billing.admin.pages.of_a_bill import OfABill
from billing.admin.roles import WORKERS, Staff
from billing.admin.story import Story
from billing.admin.vocabulary import field_name
from billing.models import MonthlyClose, ReconciliationRun, StatementDay, TaxInvoice
from billing.reconciliation.exports import figure_rows

SHOWN_DIFFERENCES = 200
DIFFERENCE = "kind order_no bill_id stated_amount recorded_amount repaired"


@register(ReconciliationRun)
class Runs(Page):
    section, icon = Section.BOOKS, "balance"
    columns = ("day", "payment_count", "gross", "refunds", "fees", "net", "repaired", "unresolved")
    details = (
        *("matched", "refund_count", "foreign_count", "repeated_notifications"),
        *("source", "actor", "created_at"),
    )
    order = ("-day", "-id")
    acts = (ExportBooks,)
    list_acts = (Reconcile,)

    def heading(self, row: ReconciliationRun) -> str:
        return str(row.day)

    def story(self, row: ReconciliationRun, staff: Staff) -> Story:
        if row.unresolved:
            found = _("Differences that need a person: %(count)d. Each has a case.")
            return Story("bad", found % {"count": row.unresolved})
        return Story("good", _("The statement and our records agree."))

    def tables(self, row: ReconciliationRun, staff: Staff) -> list[Table]:
        differences = row.differences.order_by("repaired", "id")[:SHOWN_DIFFERENCES]
        is_cut = row.repaired + row.unresolved > SHOWN_DIFFERENCES
        title = _("The first differences. The export has them all.") if is_cut else _("Differences")
        return [table_of(title, differences, DIFFERENCE, staff)]


@register(StatementDay)
class StatementDays(Page):
    section, icon = Section.BOOKS, "calendar_month"
    columns = ("day", "tries", "next_action_at", "problem")


@register(MonthlyClose)
class Closes(Page):
    section, icon = Section.BOOKS, "account_balance"
    columns = ("month", "open_differences", "actor", "created_at")
    details = ("days_not_reconciled",)
    order = ("-month", "-id")
    acts = (ExportBooks,)
    list_acts = (CloseMonth,)

    def heading(self, row: MonthlyClose) -> str:
        return f"{row.month:%Y-%m}"

    def show_month(self, row: MonthlyClose, staff: Staff) -> str:
        return self.heading(row)

    def tables(self, row: MonthlyClose, staff: Staff) -> list[Table]:
        rows = [
            [field_name(name, "monthlyclose"), f"{amount:,} {currency}"]
            for name, currency, amount in figure_rows(row)
        ]
        return [Table(_("Figures"), [], rows)]


@register(TaxInvoice)
class TaxInvoices(OfABill):
    section, icon = Section.BOOKS, "request_quote"
    roles = WORKERS
    columns = ("title", "tax_number", "amount", "status", "customer", "number", "created_at")
    details = ("bill", "url", "rejection", "amount_to_reverse", "reversed_amount", "issued_at")
    filters = (identified(customer="customer", bill="bill"), one_of(TaxInvoice, "status"))
    acts = (RecordInvoice, RecordReversal, RejectInvoice)
