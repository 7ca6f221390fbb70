"""The compiled half of the checker."""
