"""Reads and writes the user's files, with errors that name the path and the cause."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import re
import stat
import sys
from pathlib import Path

from symsvd._errors import SymsvdError

_BINARY_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")
# The end-of-file mark that some Windows tools still append.
_CTRL_Z = "\x1a"
_BYTE_ORDER_MARK = "\ufeff"
_WRITE_PERMISSIONS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
# The file descriptors of standard output and standard error.
_OUTPUT_DESCRIPTORS = (1, 2)


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """Read a file or a pipe, and refuse it if it is longer than `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(-1 if limit is None else limit + 1)
    except OSError as error:
        raise reading_error(path, error) from None
    if limit is not None and len(data) > limit:
        raise SymsvdError(f"cannot read {path}: it is larger than the limit of {limit:,} bytes")
    return data


def reading_error(path: Path, error: OSError) -> SymsvdError:
    """Make the user's error for a failure to open or read `path`."""
    return SymsvdError(f"cannot read {path}: {_describe_failure(path, error, if_missing='no such file')}")


def decode(data: bytes, name: str) -> str:
    """Return the text of a file in any usual encoding, with "\\n" for every line end."""
    # Beautiful Soup is slow to import, and `verify` must run without it.
    from bs4 import UnicodeDammit

    # The first that fits is taken. Libraries that weigh the letters read short UTF-8 with Greek as Windows-1252.
    encodings = [json.detect_encoding(data), "windows-1252", "latin-1"]
    text = UnicodeDammit(data, user_encodings=encodings).unicode_markup
    if text is None or _BINARY_CHARACTER.search(text):
        raise SymsvdError(f"cannot read {name}: it is a binary file, not text")
    text = text.lstrip(_BYTE_ORDER_MARK).removesuffix(_CTRL_Z)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int | None = None) -> str:
    """Read a text file in any usual encoding, and refuse it if it is longer than `limit` bytes."""
    return decode(read_bytes(path, limit), str(path))


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write the whole content, or leave the earlier file as it was."""
    data = content.encode("UTF-8", errors="backslashreplace") if isinstance(content, str) else content
    try:
        _write(path, data)
    except OSError as error:
        cause = _describe_failure(path, error, if_missing="its folder does not exist")
        raise SymsvdError(f"cannot write {path}: {cause}") from None


def require_writable(path: Path) -> None:
    """Raise the commonest errors of `write_atomically` before there is anything to write."""
    if os.path.isdir(path):
        raise SymsvdError(f"cannot write {path}: it is a folder, not a file")
    if not os.path.isdir(path.parent):
        raise SymsvdError(f"cannot write {path}: its folder does not exist")


def is_standard_stream(path: Path) -> bool:
    """Tell whether the path names this process's output, as /dev/stdout does."""
    return os.path.exists(path) and _output_descriptor_of(path.stat()) is not None


def _write(path: Path, data: bytes) -> None:
    """Replace a regular file. Write straight into a standard stream, a pipe or a device."""
    try:
        status = path.stat()
    except FileNotFoundError:
        _replace(path, data, mode=None)
        return
    descriptor = _output_descriptor_of(status)
    if descriptor is not None:
        # Replacing a redirected /dev/stdout would lose output.
        sys.stdout.flush()
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(data)
    elif not stat.S_ISREG(status.st_mode):
        path.write_bytes(data)
    elif status.st_mode & _WRITE_PERMISSIONS and os.access(path, os.W_OK):
        _replace(path, data, mode=stat.S_IMODE(status.st_mode))
    else:
        # A rename needs only the folder's permission, so it would override the file's.
        raise OSError(errno.EROFS, "it is read-only")


def _replace(path: Path, data: bytes, mode: int | None) -> None:
    """Write a temporary file with these permissions, and rename it to the file that the path leads to."""
    target = Path(os.path.realpath(path))
    # `tempfile` is not used, since its files are private whatever the umask says.
    temporary = target.with_name(f".symsvd-{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            if mode is not None:
                temporary.chmod(mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def _output_descriptor_of(status: os.stat_result) -> int | None:
    """Find the descriptor of standard output or standard error, if that stream is the file with this status."""
    for descriptor in _OUTPUT_DESCRIPTORS:
        with contextlib.suppress(OSError):
            if status.st_ino and os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
    return None


def _describe_failure(path: Path, error: OSError, if_missing: str) -> str:
    """Say in a few words why the file could not be read or written."""
    if os.path.isdir(path):
        return "it is a folder, not a file"
    if isinstance(error, FileNotFoundError):
        return if_missing
    return (error.strerror or str(error)).lower()
