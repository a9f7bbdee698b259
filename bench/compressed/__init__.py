"""Quantised, pruned and binary models, against float32 and against their peers."""
