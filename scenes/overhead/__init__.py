"""Overhead images with labelled boxes: reading them, cutting training crops, and scoring."""
