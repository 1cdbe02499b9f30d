"""Runs a module, and stops it if its parent dies: `python -m config.server.child_process MODULE`.

The parent holds the other end of standard input, which closes even when it is killed outright.
"""

import os
import runpy
import signal
import sys
import threading


def _stop_when_orphaned() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_when_orphaned, daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
