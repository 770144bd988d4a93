"""How a project is getting on."""
