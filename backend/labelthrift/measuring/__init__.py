"""What a project has reached and gained, measured on its own annotations."""
