"""One merchant's installation: a data folder, an address and settings that outlast an upgrade."""

from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tests.hosts import THIS_CHECKOUT, Host
from tests.notifications.servers import Reply, WebServer, mail_server, web_server
from tests.upgrade.database import Database


@dataclass
class Peers:
    """Loopback stand-ins for the merchant's backend, Aliyun and a mail server."""

    backend: WebServer
    sms: WebServer
    mail_port: int


@contextmanager
def running_peers():
    with web_server() as backend, web_server() as sms, mail_server() as mailbox:
        sms.answer = Reply(body={"Code": "OK", "BizId": "1"})
        yield Peers(backend, sms, mailbox.port)


@dataclass(frozen=True)
class Installation:
    program: tuple
    database: Database
    home: Path
    port: int
    peers: Peers

    @cached_property
    def host(self):
        return Host(
            self.home,
            self.program,
            DATABASE_URL=self.database.url,
            TIDEOVER_MODE="sandbox",
            TIDEOVER_PUBLIC_URL=f"http://127.0.0.1:{self.port}",
            TIDEOVER_REFUND_APPROVAL_ABOVE="3000",
            TIDEOVER_API_CALLS_PER_MINUTE="0",
            TIDEOVER_ALLOWED_INTERNAL_HOSTS="127.0.0.1",
            TIDEOVER_STAFF_EMAILS="staff@example.com",
            EMAIL_URL=f"smtp://127.0.0.1:{self.peers.mail_port}",
            ALIYUN_SMS_URL=self.peers.sms.url,
            ALIYUN_SMS_ACCESS_KEY_ID="key",
            ALIYUN_SMS_ACCESS_KEY_SECRET="secret",
            ALIYUN_SMS_SIGN_NAME="潮汐",
        )

    def with_todays_code(self, database):
        return replace(self, program=THIS_CHECKOUT, database=database)

    def run(self, *arguments, **variables):
        """Runs a `tideover` command that must succeed, and returns its output."""
        result = self.host.run(*arguments, **variables)
        assert result.returncode == 0, f"{arguments}: {result.stdout}{result.stderr}"
        return result.stdout

    def serving(self, *arguments):
        return self.host.serving(*arguments, port=self.port)
