"""What a file says about its frames: when they were taken, of which sky, and from where."""
