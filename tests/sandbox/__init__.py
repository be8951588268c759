"""A real Kubernetes control plane on loopback, with stand-ins only for what needs hardware.

`sandbox.cluster.open_sandbox` starts it all. The demo and the end-to-end tests both run on it.
"""
