"""Hides names, emails and phone numbers from staff who may not see them."""

import re

from django.http import HttpRequest

CONTACT_IN_TEXT = re.compile(
    r"[\w.+-]{1,64}@[\w.-]+|(?<![0-9A-Za-z])(86)?1[3-9](?:[ -]?\d){9}(?!\d)"
)


def mask_contact(request: HttpRequest, contact: str) -> str:
    if request.user.has_perm("billing.view_contacts"):
        return contact
    name, at, host = contact.partition("@")
    if at:
        return f"{name[:1]}***@{host}"
    return f"{contact[:3]}****{contact[-2:]}" if re.search(r"\d{3}", contact) else f"{name[:1]}**"


def mask_text(request: HttpRequest, text: str) -> str:
    """Masks the addresses and mobile numbers that a note or a raw message quotes."""
    return CONTACT_IN_TEXT.sub(lambda found: mask_contact(request, found[0]), text)
