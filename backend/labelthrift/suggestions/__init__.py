"""Which answers the editor shows in a task before anybody has worked on it."""
