"""Posteriors and modes for any model with a likelihood."""
