"""Reading files in any usual encoding, and writing them whole or not at all."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from symsvd._errors import SymsvdError
from symsvd._files import decode, read_bytes, read_text, write_atomically

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, links and devices")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings_and_line_ends(encoding, line_end):
    text = "Größe in €\n1,2\n"
    assert decode(text.replace("\n", line_end).encode(encoding), "a") == text


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", bytes(64), b"PK\x03\x04\x14\0\0\0\x08\0", b"\xff\xfea\0b"]
)
def test_binary_is_refused(data):
    with pytest.raises(SymsvdError, match=r"a\.csv.*binary"):
        decode(data, "a.csv")


@pytest.mark.parametrize("text", ["each has aφ sourβce, sim−ilar", "‖xᵢ‖² = xᵢᵀxᵢ", "γ", "α,β\n1,2\n", "≥γ", "1", ""])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_short_mathematics_is_not_taken_for_another_encoding(text, encoding):
    assert decode(text.encode(encoding), "a") == text


def test_big_endian_utf_16_with_its_mark():
    assert decode("\ufeffα,β\n".encode("utf-16-be"), "a") == "α,β\n"


def test_a_byte_that_windows_1252_lacks_does_not_stop_a_file():
    assert decode(b"# fran\x8dais\n1,2\n", "a").endswith("ais\n1,2\n")


def test_reading_names_the_cause(tmp_path):
    path = tmp_path / "a"
    with pytest.raises(SymsvdError, match="a: no such file"):
        read_bytes(path)
    with pytest.raises(SymsvdError, match="a folder"):
        read_bytes(tmp_path)
    path.write_bytes(b"12345")
    assert read_text(path, limit=5) == "12345"
    with pytest.raises(SymsvdError, match="limit of 4 bytes"):
        read_bytes(path, limit=4)


@posix
def test_standard_streams_even_when_redirected(tmp_path):
    script = (
        "from pathlib import Path; from symsvd._files import *; print('before');"
        "write_atomically(Path('/dev/stdout'), read_text(Path('/dev/stdin'), 99)); print('after')"
    )
    with (tmp_path / "log").open("wb") as log:
        subprocess.run([sys.executable, "-c", script], input=b"piped\r\n", stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "before\npiped\nafter\n"


@posix
def test_a_pipe_is_written_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"x")
        assert reader.read() == b"x"
    assert pipe.is_fifo()


@posix
def test_modes_and_links_survive(tmp_path):
    path, link = tmp_path / "a", tmp_path / "link"
    umask = os.umask(0o027)
    try:
        write_atomically(path, "old")
    finally:
        os.umask(umask)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    path.chmod(0o604)
    link.symlink_to(path)
    write_atomically(link, "λ\n")
    assert link.is_symlink()
    assert path.read_bytes() == b"\xce\xbb\n"
    assert stat.S_IMODE(path.stat().st_mode) == 0o604


def test_writing_names_the_cause(tmp_path):
    with pytest.raises(SymsvdError, match="folder does not exist"):
        write_atomically(tmp_path / "no" / "a", "")
    with pytest.raises(SymsvdError, match="a folder, not a file"):
        write_atomically(tmp_path, "")
    path = tmp_path / "a"
    path.write_text("old")
    path.chmod(0o444)
    with pytest.raises(SymsvdError, match="read-only"):
        write_atomically(path, "new")
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("failure", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space"), SymsvdError)]
)
def test_a_failed_write_leaves_only_the_earlier_file(tmp_path: Path, monkeypatch, failure, seen):
    def fail(descriptor):
        raise failure

    path = tmp_path / "a"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(seen):
        write_atomically(path, "new")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
