"""From a path to bytes, and from bytes to UTF-8."""

import codecs
import gzip
import zlib
from pathlib import Path

from headstart.errors import InputError
from headstart.machine import check_memory

LARGEST_UNPACKED = 4 << 30
_BYTES_PER_BYTE = 4


def suffix_of(path: Path) -> str:
    """The lower-case suffix that tells the format: `.csv` for `edges.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_file(path: Path) -> None:
    if path.is_dir():
        held = ", ".join(sorted(entry.name for entry in path.iterdir())[:8]) or "nothing"
        raise InputError(f"{path} is a folder, holding {held}. Pass the files themselves.")
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")


def check_unpacked_size(path: Path, size: int) -> None:
    if size > LARGEST_UNPACKED:
        raise InputError(
            f"{path} unpacks to more than {LARGEST_UNPACKED / 2**30:g} GiB, the limit for compressed input. "
            "Pass the data uncompressed."
        )
    check_memory(f"Unpacking and reading {path}", _BYTES_PER_BYTE * size, "Pass a part of it.")


def read_bytes(path: Path) -> bytes:
    """The content of a file, unpacked if it is gzipped."""
    check_file(path)
    try:
        with path.open("rb") as file:
            if not file.peek(2).startswith(b"\x1f\x8b"):
                return file.read()
            pieces, size = [], 0
            with gzip.open(file) as unpacked:
                while piece := unpacked.read(1 << 24):
                    size += len(piece)
                    check_unpacked_size(path, size)
                    pieces.append(piece)
            return b"".join(pieces)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}. Check it, or copy it again.") from error


def to_utf8(data: bytes, origin: str) -> tuple[bytes, list[str]]:
    """The same text as UTF-8 with Unix line ends, and a note if its encoding had to be guessed."""
    notes = []
    if not _is_utf8(data):
        from charset_normalizer import from_bytes

        matches = from_bytes(data)
        best = matches.best()
        if best is None:
            raise InputError(f"{origin} is not text in any known encoding. Save it as UTF-8 CSV.")
        # A few accents fit many code pages equally well, and Western Windows is by far the likeliest.
        western = any("cp1252" in m.could_be_from_charset and m.chaos <= best.chaos for m in matches)
        encoding = "cp1252" if western and not best.encoding.startswith("utf") else best.encoding
        # NumPy drops trailing zeros from text, which would make two ids look like one.
        data = data.decode(encoding).replace("\0", "").encode()
        if not encoding.startswith("utf"):
            notes.append(f"{origin} is not UTF-8 and was read as {encoding}.")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removeprefix(codecs.BOM_UTF8), notes


def _is_utf8(data: bytes) -> bool:
    try:
        # UTF-16 without a byte-order mark can be valid UTF-8, full of zeros.
        return b"\0" not in data and (data.isascii() or bool(data.decode()))
    except UnicodeDecodeError:
        return False
