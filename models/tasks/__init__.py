"""What a network can be trained to do: for each task its data, its loss and its validation."""
