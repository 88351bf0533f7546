"""From tracked people to an alert level, and the health of the whole."""
