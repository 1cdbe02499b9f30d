from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_noop

from config.db.bulk import update_all
from config.server.outbound import guarded_client
from notifications.delivery.aliyun import Sms, mainland_number, send_sms
from notifications.delivery.courier import PROGRESS_FIELDS, Outcome, Parcel
from notifications.delivery.personal import PersonalCourier, skip
from notifications.models import Delivery, Transport
from notifications.short_links import issue_code
from notifications.wording.catalog import AWAITED
from notifications.wording.editing import current_texts
from notifications.wording.variables import variables


def end_of_quiet_hours(now: datetime) -> datetime | None:
    """None outside quiet hours, which follow the merchant's time zone."""
    start, end = settings.SMS_QUIET_HOURS
    local = timezone.localtime(now)
    moment = local.time()
    if not (start <= moment < end if start <= end else moment >= start or moment < end):
        return None
    day = local.date() + timedelta(days=moment >= end)
    return datetime.combine(day, end, local.tzinfo)


class SmsCourier(PersonalCourier[Sms]):
    target = Transport.SMS.value
    batch_size = 40
    connections = 8

    def pack(
        self, rows: QuerySet[Delivery], now: datetime
    ) -> tuple[list[Parcel[Delivery, Sms]], int]:
        wanted, skipped = self.still_wanted(rows, now)
        text_for = current_texts()
        morning = end_of_quiet_hours(now)
        parcels, set_aside = [], []
        for row, recipient in wanted:
            assert row.notice
            text = text_for(row.notice.kind, recipient.locale)
            if not (phone := mainland_number(row.address)):
                set_aside.append(skip(row, gettext_noop("Not a mobile number of mainland China.")))
            elif not text.sms_template_code:
                set_aside.append(skip(row, gettext_noop("This notice has no SMS template.")))
            elif morning and row.notice.kind not in AWAITED:
                row.next_attempt_at = morning
                set_aside.append(row)
            else:
                found = variables(row.notice.values, row.notice.created_at, recipient.locale)
                sms = Sms(
                    id=row.id,
                    phone=phone,
                    template_code=text.sms_template_code,
                    values=text.sms_values({**found, "code": issue_code(recipient.id, now)}),
                    unconfirmed_since=row.unconfirmed_since,
                )
                # Stored first, so that whoever follows a crash asks before sending.
                row.unconfirmed_since = row.unconfirmed_since or timezone.now()
                parcels.append(Parcel(row, sms))
        update_all(set_aside, PROGRESS_FIELDS)
        update_all([parcel.row for parcel in parcels], ["unconfirmed_since"])
        return parcels, skipped + len(set_aside)

    @contextmanager
    def connect(self) -> Iterator[Callable[[Sms], Outcome]]:
        timeout = settings.DELIVERY_TIMEOUT_SECONDS
        with guarded_client(timeout, trusted_url=settings.ALIYUN_SMS_URL) as client:
            yield partial(send_sms, client)

    def record(self, parcels: Sequence[Parcel[Delivery, Sms]], now: datetime) -> None:
        for parcel in parcels:
            if not (parcel.outcome and parcel.outcome.unconfirmed):
                parcel.row.unconfirmed_since = parcel.message.unconfirmed_since
        update_all([parcel.row for parcel in parcels], ["unconfirmed_since"])
        super().record(parcels, now)
