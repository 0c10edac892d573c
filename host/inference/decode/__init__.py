"""From a network's events to points, streaks and boxes."""
