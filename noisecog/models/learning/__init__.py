"""Learners that track a drifting position, and the tasks that they play."""
