from types import SimpleNamespace

from config.jobs.queues import Queue
from config.jobs.supervisor import STALLED_AFTER, Supervisor


class SlowCluster:
    """Takes its first task only after some dispatches."""

    is_alive, is_busy = True, False

    def __init__(self, dispatches):
        self.needs, self.waited, self.starts = dispatches, 0, 0

    def start(self):
        self.waited, self.starts = 0, self.starts + 1

    def kill(self):
        pass

    def has_progressed(self):
        self.waited += 1
        return self.waited > self.needs


def test_a_cluster_that_is_slow_to_start_gets_to_work_and_a_later_stall_is_still_seen_soon(db):
    supervisor = Supervisor(Queue.BACKGROUND)
    found = {"found_waiting": True, "found_work": True, "found_failing": False}
    supervisor.dispatcher = SimpleNamespace(dispatch=lambda: None, **found)
    cluster = supervisor.cluster = SlowCluster(3 * STALLED_AFTER)
    for _ in range(10 * STALLED_AFTER):
        supervisor._step()
    assert cluster.starts == 2
    assert cluster.has_progressed()

    cluster.waited = 0
    for _ in range(STALLED_AFTER):
        supervisor._step()
    assert cluster.starts == 3
