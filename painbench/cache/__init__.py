"""The disk cache, and the source digests that its keys include."""
