"""Errors, hashing, file access and text utilities that are not specific to benchmarks."""
