"""Checks that stop a run from publishing a score that is inflated by data leakage."""
