"""The one error that the sandbox expects to show to a person."""


class SandboxError(Exception):
    """Something the sandbox needs did not happen. The message says what, and needs no traceback."""
