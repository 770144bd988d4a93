"""What a manager does to a project, and what they are told of it."""
