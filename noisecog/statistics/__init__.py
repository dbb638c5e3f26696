"""Batched measures of behaviour."""
