"""Renders records as pages, tables and figures. Needs no data and no model."""
