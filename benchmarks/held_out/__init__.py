"""Programs that LeoFuzz has not been tuned on, and must not be."""
