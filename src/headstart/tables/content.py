"""From a path to bytes, and from bytes to UTF-8."""

import codecs
import gzip
import re
import zlib
from pathlib import Path

from headstart.errors import InputError
from headstart.machine import check_memory

LARGEST_UNPACKED = 4 << 30
_BYTES_PER_BYTE = 4
_HELD_UNCHECKED = 1 << 27
# Names that say nothing about a dataset. The folder above names it better.
_PLAIN_NAME = re.compile(
    r"(?i)edges?|edge_?list|links|graph|network|table|data(sets?)?|raw|inputs?|processed"
)


def suffix_of(path: Path) -> str:
    """The lower-case suffix that tells the format: `.csv` for `edges.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def dataset_name(path: Path) -> str:
    """The file's name without its format, or that of the nearest folder if it says more."""
    name = path.name.removesuffix(".gz")
    # KONECT's files are called `out.NAME`.
    names = [
        name if name.startswith("out.") else Path(name).stem,
        *reversed(path.absolute().parent.parts[1:]),
    ]
    return next((name for name in names if not _PLAIN_NAME.fullmatch(name) and name != ".."), names[0])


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


def read_bytes(path: Path, most: int = -1) -> bytes:
    """The content of a file, or its start. A gzipped one is measured before it is held unpacked."""
    check_file(path)
    try:
        check_memory(f"Reading {path}", _BYTES_PER_BYTE * path.stat().st_size, "Pass a part of it.")
        with path.open("rb") as file:
            if not file.peek(2).startswith(b"\x1f\x8b"):
                return file.read(most)
            with gzip.open(file) as unpacked:
                if most >= 0:
                    return unpacked.read(most)
                start = unpacked.read(_HELD_UNCHECKED)
                check_unpacked_size(path, size := unpacked.seek(LARGEST_UNPACKED + 1))
                if size == len(start):
                    return start
                unpacked.seek(0)
                return unpacked.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}. Check it, or copy it again.") from error


def to_utf8(data: bytes, origin: str, encoding: str | None = None) -> tuple[bytes, str | None]:
    """The same text as UTF-8 with Unix line ends, and its encoding if that was another."""
    try:
        # UTF-16 without a byte-order mark can be valid UTF-8, full of zeros.
        if b"\0" in data or not (data.isascii() or data.decode()):
            raise UnicodeError
        encoding = None
    except UnicodeError:
        from charset_normalizer import from_bytes

        known = encoding and from_bytes(data, cp_isolation=[encoding], threshold=1)
        matches = known or from_bytes(data)
        if (best := matches.best()) is None:
            raise InputError(f"{origin} is not text in any known encoding. Save it as UTF-8 CSV.") from None
        # A few accents fit many code pages equally well, and Western Windows is by far the likeliest.
        western = any("cp1252" in m.could_be_from_charset and m.chaos <= best.chaos for m in matches)
        encoding = "cp1252" if western and not best.encoding.startswith("utf") else best.encoding
        data = data.decode(encoding).replace("\0", "").encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removeprefix(codecs.BOM_UTF8), encoding
