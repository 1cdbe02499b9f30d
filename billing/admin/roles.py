"""Who may do what. A role is a Django group, and a superuser is an administrator."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest

from config.core import clock


class Role(StrEnum):
    VIEWER = "viewer"
    SUPPORT = "support"
    FINANCE = "finance"
    ADMINISTRATOR = "administrator"


Roles = frozenset[Role]
EVERYONE = frozenset(Role)
WORKERS = EVERYONE - {Role.VIEWER}
SUPPORT = frozenset({Role.SUPPORT, Role.ADMINISTRATOR})
FINANCE = frozenset({Role.FINANCE, Role.ADMINISTRATOR})
ADMINISTRATORS = frozenset({Role.ADMINISTRATOR})


def colleagues() -> QuerySet[User]:
    return User.objects.filter(is_staff=True, is_active=True).order_by("username")


def role_of(user: User) -> Role:
    if user.is_superuser:
        return Role.ADMINISTRATOR
    names = {group.name for group in user.groups.all()}
    return next((role for role in Role if role in names), Role.VIEWER)


def set_role(user: User, role: str) -> None:
    user.is_staff, user.is_superuser = True, role == Role.ADMINISTRATOR
    user.save()
    user.groups.set([Group.objects.get_or_create(name=role)[0]])


@dataclass(frozen=True)
class Staff:
    """The person behind one request, and its business time."""

    user: User
    role: Role
    now: datetime

    @property
    def actor(self) -> str:
        return f"staff:{self.user.username}"

    @property
    def sees_contacts(self) -> bool:
        return self.role in WORKERS


def staff_of(request: HttpRequest) -> Staff:
    if "staff" not in vars(request):
        assert isinstance(request.user, User)
        vars(request)["staff"] = Staff(request.user, role_of(request.user), clock.now())
    staff: Staff = vars(request)["staff"]
    return staff
