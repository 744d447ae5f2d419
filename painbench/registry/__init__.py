"""Discovers plugins, and configures the components that they provide."""
