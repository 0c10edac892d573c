"""Training frames as varied as real skies, each with both points and streaks to find."""
