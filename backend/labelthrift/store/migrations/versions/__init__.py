"""One file per database format version."""
