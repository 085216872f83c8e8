"""Lets a test act at any moment of a piece of code: before its n-th call to the file system."""

import itertools
import os
import sys
from contextlib import contextmanager

CHANGES = {"flush", "link", "mkdir", "rename", "rmdir", "unlink", "utime", "write"}
_FILE_METHODS = {"open", "read", "write", "flush", "flock"}
_NOT_THE_FILE_SYSTEM = {"fspath", "_path_normpath", "_path_splitroot_ex", "_path_splitroot"}


@contextmanager
def before_each_call(action, only=None):
    """`only` names the calls that count. Without it, all calls to the file system do."""

    def profile(_frame, event, function):
        if event == "c_call" and (function.__name__ in only if only else _uses_the_file_system(function)):
            action()

    sys.setprofile(profile)
    try:
        yield
    finally:
        sys.setprofile(None)


@contextmanager
def at_moment(number, action, only=None):
    """Yields a list, which stays empty if the code ends before that moment."""
    moments, happened = itertools.count(), []

    def count():
        if next(moments) == number:
            happened.append(number)
            action()

    with before_each_call(count, only):
        yield happened


def killed_at(number, function, only=None):
    """Runs the function in a process that dies at that moment. Returns False if it ended sooner."""
    if (pid := os.fork()) == 0:
        code = 1
        try:
            with at_moment(number, lambda: os._exit(9), only):
                function()
            code = 0
        finally:
            os._exit(code)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, 9), "the function raised an exception"
    return code == 9


def _uses_the_file_system(function):
    name = function.__name__
    return name in _FILE_METHODS or (function.__module__ == "posix" and name not in _NOT_THE_FILE_SYSTEM)
