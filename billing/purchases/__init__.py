"""What is sold besides plans: packs, credit, usage and agents' purchases.

A customer's account lock guards all their rows here. It comes after subscriptions, agreements
and bills.
"""
