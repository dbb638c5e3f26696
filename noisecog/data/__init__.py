"""Tables in and out: reading, checking and padding them, and fetching public data sets."""

from noisecog.data.public import fetch

__all__ = ["fetch"]
