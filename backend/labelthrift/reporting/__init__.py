"""What is said of a project: its status, its findings and their words."""
