"""The errors that users are meant to read. The command line shows them without a traceback."""


class HlqError(Exception):
    """Something that the user can put right. The message names the cause."""


class InputError(HlqError, ValueError):
    """A value, a file or a project that cannot be used as given."""


class Unavailable(HlqError):
    """A server failed in a way that may pass, so trying again later makes sense."""


class Unusable(HlqError):
    """One task's content cannot be embedded. The task goes to people, and the run goes on."""
