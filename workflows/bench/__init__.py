"""`make bench`: the rate, start-up time and memory of each model, through each interface."""
