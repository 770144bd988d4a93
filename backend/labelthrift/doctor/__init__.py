"""Check every link between an annotator and the queue, and name the one that is broken."""
