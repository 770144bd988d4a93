"""People make mistakes. This package estimates whose labels are how reliable."""
