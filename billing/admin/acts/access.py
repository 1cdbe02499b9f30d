"""Staff accounts and API keys."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from billing.admin.acts.base import Act, Outcome, choice_of, secret_table
from billing.admin.acts.editing import Editing
from billing.admin.roles import ADMINISTRATORS, Role, Staff, role_of, set_role
from billing.admin.sign_in import reset_sign_in
from config.api.keys import create_api_key, key_digest
from config.core.models import KEY_NAME_LENGTH, ApiKey, Scope

ROLES = [role.value for role in Role]


def password_field(**more: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(widget=widget, strip=False, validators=[validate_password], **more)


class AddStaff(Editing):
    title = _("Add a colleague")
    explanation = _("Give them the password yourself. They can change it after signing in.")
    role = choice_of("role", ROLES)
    first_password = password_field()

    def run(self) -> None:
        self.row = self.instance
        self.row.set_password(self.cleaned_data["first_password"])
        set_role(self.row, self.cleaned_data["role"])


class OnColleague(Act):
    """Nobody changes their own account here, so one administrator always remains."""

    roles = ADMINISTRATORS

    @classmethod
    def is_offered(cls, row: User, staff: Staff) -> bool:
        return row != staff.user


class ChangeRole(OnColleague):
    title = _("Change role or access")
    role = choice_of("role", ROLES)
    is_active = forms.BooleanField(required=False)

    def prepare(self) -> None:
        self.initial.update(role=role_of(self.row).value, is_active=self.row.is_active)

    def run(self) -> None:
        self.row.is_active = self.cleaned_data["is_active"]
        set_role(self.row, self.cleaned_data["role"])


class ResetSignIn(OnColleague):
    title = _("Reset sign-in")
    explanation = _(
        "Sets a new password, ends their sessions, lifts any lockout and forgets their "
        "authenticator. They set up another when they next sign in."
    )
    is_grave = True
    first_password = password_field()

    def run(self) -> None:
        self.row.set_password(self.cleaned_data["first_password"])
        self.row.save()
        reset_sign_in(self.row)


class AddApiKey(Act):
    title = _("Create an API key")
    roles = ADMINISTRATORS
    key_name = forms.RegexField(r"^[^\x00-\x1f]+\Z", max_length=KEY_NAME_LENGTH, strip=True)
    scope = choice_of("apikey", [scope.value for scope in Scope if scope != Scope.AGENT])

    def run(self) -> Outcome:
        secret = create_api_key(self.cleaned_data["key_name"], scope=self.cleaned_data["scope"])
        self.row = ApiKey.objects.get(digest=key_digest(secret))
        return secret_table(secret)


class RevokeApiKey(Act):
    title = _("Revoke the key")
    explanation = _("Every call with this key is refused from now on. This cannot be undone.")
    roles = ADMINISTRATORS
    is_grave = True

    @classmethod
    def is_offered(cls, row: ApiKey, staff: Staff) -> bool:
        return row.revoked_at is None

    def run(self) -> None:
        ApiKey.objects.filter(id=self.row.id).update(revoked_at=timezone.now())
