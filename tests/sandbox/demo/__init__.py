"""Plays scenes on the sandbox, and prints what Bellows decides in them."""
