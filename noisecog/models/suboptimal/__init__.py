"""Variability that a mismatched computation causes."""
