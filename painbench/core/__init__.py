"""The data types that plugins and the harness share."""
