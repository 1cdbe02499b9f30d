"""Mail, SMS and webhook delivery."""
