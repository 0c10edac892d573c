"""What a long job says of its progress."""

import logging


def show_progress() -> None:
    """Send the workflows' progress messages to standard error."""
    progress = logging.getLogger("skysieve.workflows")
    progress.setLevel(logging.INFO)
    progress.handlers = [logging.StreamHandler()]
