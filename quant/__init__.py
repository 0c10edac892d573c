"""Quantisation-aware training, and export to a bundle."""

import warnings

# Brevitas gives these on every run, about parts of it that we do not use.
warnings.filterwarnings("ignore", "fast_hadamard_transform package not found|Named tensors and all")
