"""What the commands and the dashboard do to a project, and what they tell of it."""
