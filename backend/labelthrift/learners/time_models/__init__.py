"""How long a task takes each annotator."""
