"""The OUT folder: its layout, its status and its checkpoints."""
