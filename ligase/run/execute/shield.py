"""Makes files and folders read-only for one process and its descendants, with no privilege and no copy.

`mounts` gives the process its own view of the file system, in which each path is mounted read-only on itself. An
ordinary user needs a user namespace for that, in which other people's files appear to be `nobody`'s.

`landlock` is for where namespaces are forbidden. Its rules can only allow, so it allows writing to everything else that
exists. What it cannot allow is a new file directly in a folder above one of the paths.

Neither can be undone, so call them in a child that has just been forked. Both raise `OSError`.
"""

from __future__ import annotations

import ctypes
import os
import stat
import struct
from collections.abc import Collection
from contextlib import suppress

_libc = ctypes.CDLL(None, use_errno=True)

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_RDONLY, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_SLAVE = 1, 32, 1 << 12, 1 << 14, 1 << 19
_KEPT_FLAGS = 2 | 4 | 8  # nosuid, nodev and noexec, which statvfs and mount number alike, and a user may not clear
_CAPABILITY_VERSION = 0x20080522

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_FIRST_WITH_TRUNCATE = 3
_PR_SET_NO_NEW_PRIVS = 38
_CHANGE_FILE = 1 << 1 | 1 << 14  # write, truncate
_CHANGE_FOLDER = (1 << 14) - (1 << 4)  # remove, make and move entries of every sort


def mounts(paths: Collection[str]) -> None:
    user, group = os.geteuid(), os.getegid()
    unprivileged = _libc.unshare(_CLONE_NEWNS) != 0
    if unprivileged:
        _call("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    # Our mounts must not spread to the machine's, and an automounter's must still reach us.
    _call("mount", None, b"/", None, _MS_REC | _MS_SLAVE, None)
    for path in map(os.fsencode, sorted(paths)):
        _call("mount", path, path, None, _MS_BIND | _MS_REC, None)
        _call("mount", None, path, None, _MS_REMOUNT | _MS_BIND | _MS_RDONLY | os.statvfs(path).f_flag & _KEPT_FLAGS, 0)
    if unprivileged:  # a Python step starts no program, and so would keep the namespace's powers
        _call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24))


def landlock(paths: Collection[str]) -> None:
    if _call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION) < _FIRST_WITH_TRUNCATE:
        raise OSError("this kernel's Landlock cannot stop a file from being truncated")
    everything = _CHANGE_FILE | _CHANGE_FOLDER
    rules = _call("syscall", _CREATE_RULESET, struct.pack("Q", everything), 8, 0)
    shielded = set(paths)
    lines = map(_above, shielded)
    above = {folder for line in lines if shielded.isdisjoint(line) for folder in line}
    for folder in above:
        for name in os.listdir(folder) if os.access(folder, os.R_OK) else ():
            if (path := os.path.join(folder, name)) not in shielded and path not in above:
                with suppress(OSError):  # gone, or out of our reach anyway
                    _allow(rules, path, everything)
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, rules, 0)
    os.close(rules)


def _above(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) or "/" for depth in range(1, len(parts))]


def _allow(rules: int, path: str, access: int) -> None:
    descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        status = os.fstat(descriptor)
        is_folder = stat.S_ISDIR(status.st_mode)
        if is_folder or status.st_nlink == 1:  # a rule holds for all of a file's names, and one may be an input's
            rule = struct.pack("=Qi", access if is_folder else _CHANGE_FILE, descriptor)
            _call("syscall", _ADD_RULE, rules, _PATH_BENEATH, rule, 0)
    finally:
        os.close(descriptor)


def _call(name: str, *arguments: bytes | int | None) -> int:
    result: int = getattr(_libc, name)(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result
