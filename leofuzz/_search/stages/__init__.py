"""The stages of the fuzzing loop."""
