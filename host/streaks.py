"""From events to streaks."""

#: How far along its trail a piece reaches each way, in cells.
PIECE_REACH = 1.5
