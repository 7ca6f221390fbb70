"""`check`: runs a launch beside shadow state, and explains what goes wrong."""
