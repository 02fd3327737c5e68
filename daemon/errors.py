"""The one error that commands show as a sentence instead of a traceback."""


class UserError(Exception):
    """A mistake that the user can put right. The message names the cause."""


class RegistryAwayError(Exception):
    """A message that needs the schema registry may be sound, so intake waits instead of rejecting it."""
