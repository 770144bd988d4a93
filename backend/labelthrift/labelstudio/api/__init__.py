"""The only code that calls Label Studio."""
