from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.acts.base import Act
from billing.admin.roles import Staff
from billing.admin.vocabulary import value_name
from billing.channels.registry import CHANNEL_NAMES, channel_rules
from billing.collection.pauses import pause_collection, resume_collection
from billing.models import Pause, PauseCause, PauseScope, Plan, Subscription

EXPLANATION = _(
    "Stops automatic charges until someone resumes them. Queries, refunds and pay links go on, "
    "and customers are not penalised for the delay."
)


def targets() -> list[tuple[str, str]]:
    # A pause covers all of a provider's channels, so one stands for them.
    channels = {channel_rules(name).provider: name for name in reversed(CHANNEL_NAMES)}
    plans = Plan.objects.filter(amount__gt=0).order_by("code")
    return [
        ("all:", gettext("Everything")),
        *(
            (
                f"channel:{name}",
                gettext("Channel: %(name)s") % {"name": value_name(provider, "provider")},
            )
            for provider, name in channels.items()
        ),
        *((f"plan:{plan.id}", gettext("Plan: %(name)s") % {"name": plan.name}) for plan in plans),
    ]


class PauseCollection(Act):
    title = _("Pause collection")
    explanation = EXPLANATION
    is_grave = True
    target = forms.ChoiceField(choices=targets)

    def run(self) -> None:
        scope, _colon, target = self.cleaned_data["target"].partition(":")
        self.row = pause_collection(scope=scope, target=target, **self.signed)


class PauseSubscription(Act):
    title = _("Pause its collection")
    explanation = EXPLANATION

    @classmethod
    def is_offered(cls, row: Subscription, staff: Staff) -> bool:
        return row.renews and not pauses_of(row.id)

    def run(self) -> None:
        pause_collection(scope=PauseScope.SUBSCRIPTION, target=self.row.id, **self.signed)


class ResumeCollection(Act):
    title = _("Resume collection")
    explanation = _("Lifts this pause. Charges that fell due meanwhile go out at once.")

    @classmethod
    def is_offered(cls, row: Pause, staff: Staff) -> bool:
        return row.lifted_at is None

    def prepare(self) -> None:
        if self.row.cause == PauseCause.RESTORE:
            self.note = gettext(
                "The database was restored from a backup, so it may not know of every payment. "
                "Resuming before an engineer has finished the recovery can charge customers twice."
            )

    def owners(self) -> dict[str, str]:
        subscription = Subscription.objects.filter(id=self.row.target).first()
        return subscription.owners() if subscription else {}

    def run(self) -> None:
        resume_collection(pause_id=self.row.id, **self.signed)


def pauses_of(subscription_id: str | None) -> list[Pause]:
    standing = Pause.objects.filter(lifted_at=None, scope=PauseScope.SUBSCRIPTION)
    return list(standing.filter(target=subscription_id or ""))
