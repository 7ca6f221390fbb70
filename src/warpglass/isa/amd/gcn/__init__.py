"""GCN, CDNA and RDNA: a scalar and a vector unit, with the lanes that run named by the EXEC register."""
