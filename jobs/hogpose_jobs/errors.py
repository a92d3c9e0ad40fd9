"""The failures that a user can mend, which the command line reports without a traceback."""


class JobError(Exception):
    """The job cannot be done. The message names the cause and, where there is one, the remedy."""


class PhotoError(JobError):
    """What a file holds cannot be decoded, however often it is read."""
