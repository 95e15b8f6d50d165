"""The parts of run.py: what can run, how it is built, how it is measured, and the report."""


class BenchmarkError(Exception):
    """A problem that ends the driver with a message rather than a traceback."""
