"""A member of staff at the console, who follows links by their words and fills in forms."""

from base64 import b32decode
from dataclasses import dataclass, field
from html.parser import HTMLParser

import httpx
from django_otp.oath import totp

PASSWORD = "a long enough password"


@dataclass
class Form:
    action: str
    values: dict = field(default_factory=dict)


class Page(HTMLParser):
    """A page's text, links, and forms with the values that they start with."""

    def __init__(self, reply, status=200):
        super().__init__()
        assert reply.status_code == status, f"{reply.url}: {reply.status_code}"
        self.url = reply.url
        self.words, self.links, self.forms = [], [], []
        self._href = self._select = None
        self.feed(reply.text)

    @property
    def text(self):
        return " ".join(self.words)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "a":
            self._href = given.get("href")
        elif tag == "form":
            self.forms.append(Form(given.get("action") or ""))
        elif tag == "select":
            self._select = given.get("name")
        elif tag == "option" and "selected" in given and self.forms:
            self.forms[-1].values[self._select] = given["value"]
        elif tag in ("input", "textarea") and "name" in given and self.forms:
            values, name = self.forms[-1].values, given["name"]
            if "checked" in given:
                values[name] = given.get("value", "on")
            elif given.get("type") not in ("checkbox", "radio"):
                values[name] = given.get("value", "")

    def handle_endtag(self, tag):
        if tag == "a":
            self._href = None

    def handle_data(self, data):
        if words := " ".join(data.split()):
            self.words.append(words)
            if self._href:
                self.links.append((words, self._href))

    def link(self, words):
        found = [href for text, href in self.links if text == words]
        assert found, f"{self.url} has no link {words!r}"
        return self.url.join(found[0])

    def form_with(self, name):
        found = [form for form in self.forms if name in form.values]
        assert found, f"{self.url} has no form with the field {name!r}"
        return found[0]


class Console:
    def __init__(self, url, cookies=None):
        self.client = httpx.Client(
            base_url=url,
            cookies=cookies,
            headers={"Accept-Language": "en"},
            follow_redirects=True,
            trust_env=False,
            timeout=60,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()

    def open(self, url):
        return Page(self.client.get(url))

    def can_open(self, path):
        reply = self.client.get(path)
        return reply.status_code == 200 and reply.url.path == path

    def submit(self, page, **values):
        """Sends the form that has the first of these fields."""
        form = page.form_with(next(iter(values)))
        url = page.url.join(form.action)
        return Page(self.client.post(url, data=form.values | values))

    def act(self, path, action, **values):
        """Chooses an action on a page, and confirms it with a reason."""
        confirmation = self.open(self.open(path).link(action))
        result = self.submit(confirmation, reason="The customer asked.", **values)
        assert result.url.path != confirmation.url.path, f"{action} was refused: {result.text}"

    def enter_password(self, name):
        return self.submit(self.open("/admin/"), username=name, password=PASSWORD)

    def enter_code(self, page, secret, *, steps_ahead=0):
        return self.submit(page, code=f"{totp(b32decode(secret), drift=steps_ahead):06d}")
