"""The PTX front end: parsing, lowering to what a generation would issue, and what each opcode means."""
