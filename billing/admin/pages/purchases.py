"""What is bought apart from a subscription."""

from django.utils.translation import gettext as _

from billing.admin.acts import purchases
from billing.admin.acts.editing import Edit, editor
from billing.admin.cells import Table, lines, table_of
from billing.admin.filters import containing, identified, one_of
from billing.admin.page import Page, Section, register, related
from billing.admin.pages.of_a_bill import OfABill
from billing.admin.roles import FINANCE, Staff
from billing.models import Agent, CreditLot, Pack, PaidRequest, Purchase, TopUp, UsagePrice
from config.core.money import format_money

OF_A_CUSTOMER = identified(customer="customer")
OF_A_CUSTOMER_OR_BILL = identified(customer="customer", bill="bill")


@register(Pack)
class Packs(Page):
    section, icon = Section.CATALOG, "package_2"
    columns = ("code", "name", "amount", "allowances", "valid_days", "on_sale")
    filters = (containing("code", "name"),)
    acts = (editor(Edit, Pack, ["name", "on_sale"], FINANCE),)
    list_acts = (editor(purchases.AddPack, Pack, columns, FINANCE),)


@register(UsagePrice)
class UsagePrices(Page):
    section, icon = Section.CATALOG, "speed"
    columns = ("meter", "plan", "tiers", "spending_cap", "bill_after_units", "retired_at")
    acts = (purchases.RetireUsagePrice,)
    list_acts = (purchases.SetUsagePrice,)

    def heading(self, row: UsagePrice) -> str:
        return f"{row.plan.name} · {row.meter}"

    def show_tiers(self, row: UsagePrice, staff: Staff) -> str:
        bounded, last = (
            _("%(unit_amount)s fen each, up to %(up_to)s"),
            _("%(unit_amount)s fen each"),
        )
        return lines([(bounded if tier["up_to"] else last) % tier for tier in row.tiers])


@register(CreditLot)
class Credit(OfABill):
    section, icon = Section.PURCHASES, "account_balance_wallet"
    columns = ("id", "customer", "amount", "remaining", "expires_at", "created_at")
    details = ("bill",)
    filters = (OF_A_CUSTOMER_OR_BILL,)

    def tables(self, row: CreditLot, staff: Staff) -> list[Table]:
        entries = row.entries.order_by("-id")[:200]
        return [table_of(_("Latest movements"), entries, "created_at kind amount bill_id", staff)]


@register(TopUp)
class TopUps(Page):
    section, icon = Section.PURCHASES, "add_card"
    columns = ("id", "customer", "pack", "amount", "threshold", "monthly_limit", "agreement.status")
    details = ("meter", "agreement", "created_at", "ended_at")
    filters = (OF_A_CUSTOMER,)
    acts = (purchases.StopTopUp,)

    def show_threshold(self, row: TopUp, staff: Staff) -> str:
        if row.meter:
            return f"{row.threshold:,} {row.meter}"
        return format_money(row.threshold, row.currency)


@register(Agent)
class Agents(Page):
    section, icon = Section.PURCHASES, "robot_2"
    columns = ("name", "customer", "status", "max_amount", "daily_limit", "approval_above")
    details = ("pause_cause", "merchants", "purposes", "delegation", "id", "created_at")
    filters = (OF_A_CUSTOMER, one_of(Agent, "status"))
    acts = (purchases.PauseAgent, purchases.ResumeAgent)

    def tables(self, row: Agent, staff: Staff) -> list[Table]:
        return [related(Purchase, staff, row.customer_id, agent=row)]


@register(Purchase)
class Purchases(OfABill):
    section, icon = Section.PURCHASES, "shopping_cart"
    columns = ("id", "customer", "agent", "merchant", "purpose", "amount", "status", "created_at")
    details = ("bill", "approved_amount", "expires_at")
    filters = (OF_A_CUSTOMER_OR_BILL, one_of(Purchase, "status"))


@register(PaidRequest)
class PaidRequests(OfABill):
    section, icon = Section.PURCHASES, "toll"
    columns = ("order_no", "customer", "resource", "amount", "status", "created_at")
    details = ("description", "bill", "trade_no", "expires_at", "fulfilled_at")
    filters = (OF_A_CUSTOMER_OR_BILL, one_of(PaidRequest, "status"))
    acts = (purchases.ReportFulfilment,)
