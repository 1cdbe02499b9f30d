"""The product's settings in sandbox mode, with a throw-away data folder."""

import atexit
import os
import shutil
import tempfile

os.environ["TIDEOVER_MODE"] = "sandbox"
if "TIDEOVER_HOME" not in os.environ:
    os.environ["TIDEOVER_HOME"] = tempfile.mkdtemp(prefix="tideover-test-")
    atexit.register(shutil.rmtree, os.environ["TIDEOVER_HOME"])

from config.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
