"""Mail, SMS and webhook delivery."""

from config.settings.environment import env

STAFF_EMAILS = [address.strip() for address in env.list("TIDEOVER_STAFF_EMAILS", default=[])]
