"""Each release fills a database once. Each test module then gets its own migrated copy."""

from dataclasses import dataclass

import pytest

from tests.hosts import free_port
from tests.upgrade import releases, replies
from tests.upgrade.api import Api
from tests.upgrade.database import scratch_database
from tests.upgrade.fill import Filler, Kept, play_demo
from tests.upgrade.installation import Installation, running_peers


@dataclass
class Released:
    """A stopped installation of the release, and what its API last showed."""

    installation: Installation
    kept: Kept
    replies: dict


@pytest.fixture(scope="session", params=releases.RELEASES, ids=lambda commit: commit[:7])
def release(request):
    if not releases.is_in_history(request.param):
        pytest.exit(
            f"Release {request.param[:7]} is not in this clone's history. The upgrade test needs "
            "a full git clone. In a shallow one, run: git fetch --unshallow",
            returncode=1,
        )
    return request.param


@pytest.fixture(scope="session")
def released(release, tmp_path_factory):
    program, home = (releases.install(release),), tmp_path_factory.mktemp("upgrade") / "home"
    with running_peers() as peers, scratch_database() as database:
        installation = Installation(program, database, home, free_port(), peers)
        play_demo(installation)
        with installation.serving("serve", "--no-workers") as (_, client):
            kept = Filler(installation, client).fill()
            shown = replies.read_everything(Api(client, kept.keys["all"]))
        yield Released(installation, kept, shown)


@pytest.fixture(scope="session")
def kept(released):
    return released.kept


@pytest.fixture(scope="session")
def migrated(released):
    """The database just after `tideover migrate` with today's code. Tests only read it."""
    with scratch_database(copy_of=released.installation.database) as database:
        released.installation.with_todays_code(database).run("migrate")
        yield database


@pytest.fixture(scope="module")
def upgraded(released, migrated):
    with scratch_database(copy_of=migrated) as database:
        yield released.installation.with_todays_code(database)


@pytest.fixture(scope="module")
def api(upgraded, kept):
    """Today's server, with the clock still stopped where the release left it."""
    with upgraded.serving("serve", "--no-workers") as (_, client):
        yield Api(client, kept.keys["all"])
