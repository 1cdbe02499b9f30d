"""All that migrations may do to a release's rows. Any other difference fails the test.

Names are "table" or "table.column", as the release has them. New tables and columns need no entry.
"""

# The new name of a table or column, which must hold the same values.
RENAMED = {
    "billing_sighting": "billing_statemententry",
    "billing_bill.follow_up_at": "fulfilment_due_at",
    "billing_bill.follow_up_tries": "fulfilment_tries",
    "core_heartbeat.lane": "queue",
    "entitlements_grant.lingers": "carries_over",
}

# Tables and columns that are dropped or rewritten, each with the reason why nothing is lost.
NOT_KEPT = {
    "django_content_type.model": "Django follows a renamed model, and keeps the row's id.",
}

# Tables to which `migrate` may add rows. Their released rows stay as they are.
MAY_GAIN_ROWS = {
    "auth_group",
    "auth_group_permissions",
    "auth_permission",
    "billing_errorcode",
    "django_content_type",
    "django_migrations",
    "django_q_schedule",
}
