"""The product's settings in sandbox mode, with a throw-away data folder."""

import os
import tempfile

os.environ["TIDEOVER_MODE"] = "sandbox"
os.environ.setdefault("TIDEOVER_HOME", tempfile.mkdtemp(prefix="tideover-test-"))

from config.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
