"""Runs on Python 3.8 with django-silver: issues a month's invoices, and prints the seconds taken.

Arguments: the database's settings as JSON, and the number of subscriptions.
"""

import json
import sys
import tempfile
import time
from datetime import date

import django
from django.conf import settings
from django.core.management import call_command


def configure(database, media):
    settings.configure(
        SECRET_KEY="benchmark",
        USE_TZ=True,
        DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", **database}},
        INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "silver"],
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": 1}],
        DEFAULT_AUTO_FIELD="django.db.models.AutoField",
        MEDIA_ROOT=media,
        PAYMENT_PROCESSORS={"manual": {"class": "silver.payment_processors.ManualProcessor"}},
        SILVER_AUTOMATICALLY_CREATE_TRANSACTIONS=False,
        SILVER_DEFAULT_DUE_DAYS=5,
    )
    django.setup()
    call_command("migrate", verbosity=0)


def subscribe(count):
    from silver.models import Customer, Plan, ProductCode, Provider, Subscription

    address = {"address_1": "1 Road", "city": "Shanghai", "country": "CN"}
    numbering = {"invoice_series": "A", "invoice_starting_number": 1}
    provider = Provider.objects.create(
        name="Seller", flow="invoice", default_document_state="issued", **numbering, **address
    )
    terms = {"interval": "month", "interval_count": 1, "amount": 50, "currency": "CNY"}
    code = ProductCode.objects.create(value="pro")
    plan = Plan.objects.create(name="Pro", provider=provider, product_code=code, **terms)
    customers = Customer.objects.bulk_create(
        Customer(first_name="User", last_name=str(n), currency="CNY", **address)
        for n in range(count)
    )
    Subscription.objects.bulk_create(
        Subscription(plan=plan, customer=customer, state="active", start_date=date(2020, 1, 1))
        for customer in customers
    )


def issue(count):
    from silver.documents_generator import DocumentsGenerator
    from silver.models import Invoice

    started = time.perf_counter()
    DocumentsGenerator().generate(billing_date=date(2020, 1, 2))
    seconds = time.perf_counter() - started
    assert Invoice.objects.filter(state="issued", _total=50).count() == count
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        configure(json.loads(sys.argv[1]), folder)
        subscribe(int(sys.argv[2]))
        print(issue(int(sys.argv[2])))
