"""Whole runs of the pipeline: archives and streams, with their files, ledger and progress."""
