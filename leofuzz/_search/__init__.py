"""One worker's fuzzing loop, and the stages that it runs."""
