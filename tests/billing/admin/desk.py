"""A member of staff at the console, without a browser."""

from html import unescape

from django.contrib.auth.models import User
from django.db.models import Model
from django.test import Client
from django.utils.html import strip_tags

from billing.admin.cells import list_url, model_url, url_of
from billing.admin.roles import set_role
from billing.models import History
from config.core.ids import new_id

PASSWORD = "a long enough password"


def hire(role, name=None):
    user = User.objects.create_user(name or role, password=PASSWORD)
    set_role(user, role)
    return user


def text_of(reply):
    return " ".join(unescape(strip_tags(reply.content.decode().replace("><", "> <"))).split())


def act_url(target, name):
    if isinstance(target, Model):
        return model_url(type(target), "act", target.pk, name)
    return model_url(target, "list_act", name)


class Desk:
    def __init__(self, role, name=None, language="en"):
        self.user = hire(role, name)
        self.client = Client(headers={"Accept-Language": language})
        self.client.force_login(self.user)

    def get(self, target, **query):
        if not isinstance(target, str):
            target = url_of(target) if isinstance(target, Model) else list_url(target)
        reply = self.client.get(target, query or None)
        assert reply.status_code == 200, (target, reply.status_code)
        return reply

    def read(self, target, **query):
        return text_of(self.get(target, **query))

    def post(self, target, act, query="", /, **fields):
        """`target` is a record, or a model for an act on its list."""
        data = {"reason": "The customer asked.", "token": new_id("form"), **fields}
        return self.client.post(f"{act_url(target, act)}?{query}", data)

    def do(self, target, act, query="", /, **fields):
        entries = History.objects.filter(action=f"staff.{act}")
        before, reply = entries.count(), self.post(target, act, query, **fields)
        if reply.status_code == 200 and reply.context:
            assert reply.context["is_done"], (act, reply.context["act"].errors)
        assert entries.count() == before + 1, (act, reply.status_code)
        return reply

    def refusal(self, target, act, /, **fields):
        reply = self.post(target, act, **fields)
        assert reply.status_code == 200
        return {name: errors[0] for name, errors in reply.context["act"].errors.items()}
