"""The steps of lowering, in which the front end does an assembler's work."""
