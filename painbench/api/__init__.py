"""The Python API, over which the command line is a thin layer."""
