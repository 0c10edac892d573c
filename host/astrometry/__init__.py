"""Where a frame looks on the sky, and how the mount moves."""
