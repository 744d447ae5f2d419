"""Locates, reads and synthesizes datasets."""
