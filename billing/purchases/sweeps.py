from billing.models import Purchase, TopUp
from billing.purchases.credit import expire_credit, expiring_lots
from billing.purchases.funding import lapse_due_purchases
from billing.purchases.top_up import answer_low_balances, low_balances, tend_due_top_ups
from billing.purchases.usage_bills import bill_due_usage
from config.jobs.sweeps import Sweep, earliest
from entitlements.overage import unbilled_overage

PURCHASE_SWEEPS = [
    Sweep("credit", expire_credit, earliest(expiring_lots(), "expires_at")),
    Sweep("usage bills", bill_due_usage, earliest(unbilled_overage(), "bill_due_at")),
    Sweep("top-ups", tend_due_top_ups, earliest(TopUp.objects.all(), "next_action_at")),
    Sweep("low balances", answer_low_balances, earliest(low_balances(), "crossed_at")),
    Sweep("purchases", lapse_due_purchases, earliest(Purchase.objects.all(), "expires_at")),
]
