"""A quota check as a Django team would usually write it, to measure the gate against.

It has the gate's duties (key check, idempotency, row lock, durable hold) with one balance row per
customer, and none of its tiers, policies, several grants or expiry.
"""
