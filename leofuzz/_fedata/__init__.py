"""FEData: generated programs whose bugs are exactly as hard as asked."""
