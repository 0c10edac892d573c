"""The Python twins of the fixed RTL, which define what it must compute."""
