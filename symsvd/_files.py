"""Reading and writing the user's files, with errors that name the path and the cause."""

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


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """The content of a file or pipe, refused if it is longer than `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(-1 if limit is None else limit + 1)
    except OSError as error:
        raise unreadable(path, error) from None
    if limit is not None and len(data) > limit:
        raise SymsvdError(f"cannot read {path}: it is larger than the limit of {limit:,} bytes")
    return data


def unreadable(path: Path, error: OSError) -> SymsvdError:
    """What to tell the user when opening or reading `path` failed."""
    return SymsvdError(f"cannot read {path}: {_cause(path, error, missing='no such file')}")


def decode(data: bytes, name: str) -> str:
    """Return the text of a file in any usual encoding, with "\\n" for every line end."""
    from bs4 import UnicodeDammit

    # The first that fits is taken. Libraries that weigh the letters read short UTF-8 with Greek as Windows-1252.
    encodings = [json.detect_encoding(data), "windows-1252", "latin-1"]
    text = UnicodeDammit(data, user_encodings=encodings).unicode_markup
    if text is None or _BINARY_CHARACTER.search(text):
        raise SymsvdError(f"cannot read {name}: it is a binary file, not text")
    # Ctrl-Z is the end-of-file mark that some Windows tools still append.
    return text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int | None = None) -> str:
    return decode(read_bytes(path, limit), str(path))


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write the whole content, or leave the earlier file as it was."""
    data = content.encode("UTF-8", errors="backslashreplace") if isinstance(content, str) else content
    try:
        existing = None
        with contextlib.suppress(FileNotFoundError):
            existing = path.stat()
        if existing is None:
            _replace(path, data, mode=None)
        elif (descriptor := _standard_stream(existing)) is not None:
            sys.stdout.flush()
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(data)
        elif not stat.S_ISREG(existing.st_mode):
            path.write_bytes(data)
        elif existing.st_mode & 0o222 and os.access(path, os.W_OK):
            _replace(path, data, mode=stat.S_IMODE(existing.st_mode))
        else:
            # A rename needs only the folder's permission, so it would override the file's.
            raise OSError(errno.EROFS, "it is read-only")
    except OSError as error:
        cause = _cause(path, error, missing="its folder does not exist")
        raise SymsvdError(f"cannot write {path}: {cause}") from None


def require_writable(path: Path) -> None:
    """Raise the commonest errors of `write_atomically` before there is anything to write."""
    if os.path.isdir(path):
        raise SymsvdError(f"cannot write {path}: it is a folder, not a file")
    if not os.path.isdir(path.parent):
        raise SymsvdError(f"cannot write {path}: its folder does not exist")


def is_standard_stream(path: Path) -> bool:
    """Tell whether the path names this process's output, as /dev/stdout does."""
    return os.path.exists(path) and _standard_stream(path.stat()) is not None


def _replace(path: Path, data: bytes, mode: int | None) -> None:
    target = Path(os.path.realpath(path))
    # Not `tempfile`, whose files are private whatever the umask says.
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


def _standard_stream(status: os.stat_result) -> int | None:
    """The output stream that is this file. Replacing a redirected /dev/stdout would lose output."""
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if status.st_ino and os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
    return None


def _cause(path: Path, error: OSError, missing: str) -> str:
    if os.path.isdir(path):
        return "it is a folder, not a file"
    if isinstance(error, FileNotFoundError):
        return missing
    return (error.strerror or str(error)).lower()
