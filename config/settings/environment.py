"""The variables that every other settings module depends on."""

from pathlib import Path

import environ

env = environ.Env()

BASE_DIR = Path(__file__).resolve().parents[2]
TIDEOVER_MODE: str = env.str("TIDEOVER_MODE", "live")
SANDBOX = TIDEOVER_MODE == "sandbox"
TIDEOVER_HOME = Path(env.str("TIDEOVER_HOME", "~/.tideover")).expanduser()
TIDEOVER_PUBLIC_URL: str = env.str("TIDEOVER_PUBLIC_URL", "http://127.0.0.1:8000").rstrip("/")
