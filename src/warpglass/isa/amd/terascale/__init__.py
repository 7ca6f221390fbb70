"""TeraScale (Evergreen and Northern Islands): control-flow programs of clauses, and VLIW bundles."""
