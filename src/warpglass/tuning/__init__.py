"""Sweeps over block shapes and compile-time parameters."""
