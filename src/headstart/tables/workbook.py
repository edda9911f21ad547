"""A sheet of a workbook, as text that goes through the same search for a header as any other file."""

import csv
import io
import re
import zipfile
import zlib
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from headstart.errors import InputError
from headstart.machine import check_memory
from headstart.tables.content import check_unpacked_size
from headstart.tables.names import listed, name_key
from headstart.tables.table import cell_text

_LONGEST_COVER = 5


def read_sheet(data: bytes, path: Path, sheet: str | None) -> tuple[bytes, str, list[str]]:
    """The named sheet, or the first visible one that is no cover, as CSV; its name; and all the choices."""
    try:
        if data.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(data)), path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        if sheet is not None:
            names = [name for name in book.sheet_names if name_key(name) == name_key(sheet)]
        if not names:
            raise InputError(f"{path} has no sheet {sheet!r}. Name one of {listed(book.sheet_names)}.")
        chosen = None
        for found in (book.get_sheet_by_name(name, load_merged_cells=False) for name in names):
            is_cover = found.width <= 1 and found.height <= _LONGEST_COVER
            chosen = found if found.height and not (chosen and is_cover) else chosen
            if not is_cover:
                break
        if chosen is None:
            raise InputError(f"{path} is empty. Pass a file that holds a table.")
        rows = chosen.to_python()
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}. Save it again.") from error
    text = io.StringIO()
    text.write("\n" * (chosen.start or (0, 0))[0])
    csv.writer(text, lineterminator="\n").writerows(map(cell_text, row) for row in rows)
    return text.getvalue().encode(), chosen.name, names


def _check_size(archive: zipfile.ZipFile, path: Path) -> None:
    """A sheet is read as a full rectangle, so one stray cell in its far corner would take all the memory."""
    check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
    for name in (name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)):
        sheet = archive.read(name)
        # Only cells that have content count. Columns up to Z never add up to much.
        far = re.findall(rb'c r="([A-Z]{2,3})\d+"[^>/]*>', sheet)
        last = max(set(far), key=lambda letters: (len(letters), letters), default=b"Z")
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last)))
        rows = max(map(int, re.findall(rb'row r="(\d{1,10})"', sheet)), default=0)
        remedy = "Delete any stray cells far from the table, or save it as CSV."
        check_memory(f"{path}, with cells up to {last.decode()}{rows},", 60 * rows * columns, remedy)
