"""Makes calls at the same instant from several processes, each on a connection of its own."""

import multiprocessing
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from config.core.errors import DomainError

PROCESSES = 5


def race(calls):
    """Starts all calls together, and counts their statuses and error codes."""
    context = multiprocessing.get_context("fork")
    start, outcomes = context.Barrier(len(calls)), context.Queue()

    def attempt(call):
        try:
            connection.ensure_connection()
            start.wait(30)
            outcomes.put(call()["status"])
        except Exception as error:
            outcomes.put(error.code if isinstance(error, DomainError) else repr(error))
        finally:
            connection.close()

    def run_share(share):
        with ThreadPoolExecutor(len(share)) as threads:
            threads.map(attempt, share)

    connection.close()
    shares = [calls[first::PROCESSES] for first in range(PROCESSES)]
    processes = [context.Process(target=run_share, args=[share]) for share in shares]
    for process in processes:
        process.start()
    counts = Counter(outcomes.get(timeout=60) for _ in calls)
    for process in processes:
        process.join()
    return counts
