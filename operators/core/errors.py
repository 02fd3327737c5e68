"""The one error that the domain raises on purpose."""


class RefusedError(Exception):
    """A command or setting that cannot be carried out, with the reason in plain words."""
