"""Bayesian judgment, and departures from it."""
