"""The real binary against the real API server, with a proxy between them that injects faults."""
