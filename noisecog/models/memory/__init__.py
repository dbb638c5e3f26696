"""Learners who retrieve only a few memories."""
