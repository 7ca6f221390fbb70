"""From the statements of PTX to operations in basic blocks."""
