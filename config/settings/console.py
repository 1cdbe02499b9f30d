"""The support console: its look and its sign-in."""
