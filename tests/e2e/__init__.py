"""Bellows, installed from its chart, on a real control plane."""
