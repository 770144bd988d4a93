"""What a manager does to a project: connect, configure, review, audit and disconnect."""
