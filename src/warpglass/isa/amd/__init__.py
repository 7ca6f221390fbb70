"""AMD's instruction sets."""
