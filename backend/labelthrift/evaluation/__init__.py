"""A project's F1, saving and agreement, measured on its own annotations."""
