"""Failures that are the user's to mend. Each message names the cause and the fix."""


class UserError(Exception):
    exit_code = 1


class NewerStateError(UserError):
    exit_code = 65  # EX_DATAERR


class AlreadyRunningError(UserError):
    exit_code = 75  # EX_TEMPFAIL


class ConfigError(UserError):
    exit_code = 78  # EX_CONFIG


def explain(error: Exception) -> str:
    """An exception as a person would say it, without `[Errno 13]`."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__
