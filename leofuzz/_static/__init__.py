"""The static phase: from bitcode and targets to a BUILD folder."""
