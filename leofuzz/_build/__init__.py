"""From bitcode and a plan to the BUILD folder and its executables."""
