"""From pixels and range readings to tracked people."""
