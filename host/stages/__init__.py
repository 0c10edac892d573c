"""The stages of the pipeline, each of which maps records to records."""
