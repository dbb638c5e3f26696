"""Published findings, recomputed."""
