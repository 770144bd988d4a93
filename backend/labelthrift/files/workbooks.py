"""The table in a workbook of Excel or LibreOffice, as the text that would be saved from it."""

import csv
from io import BytesIO, StringIO

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from labelthrift.core.errors import FileError
from labelthrift.files.fields import quoted

# .xlsx and .ods are ZIP archives, and .xls is one of Microsoft's compound files.
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def workbook_as_tsv(content: bytes) -> str:
    """The one visible sheet that has a table. A sheet of one column holds only remarks."""
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
        tables = {
            about.name: sheet.to_python()
            for about in workbook.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible
            and (sheet := workbook.get_sheet_by_name(about.name, load_merged_cells=False)).width > 1
        }
    except CalamineError:
        raise FileError(
            "is an archive, a document, or a workbook that is damaged or has a password. Unpack "
            "an archive, and save anything else as CSV."
        ) from None
    if len(tables) != 1:
        raise FileError(
            f"has tables on the sheets {quoted(tables)}. Save the one to read as a file of its own."
            if tables
            else "has no sheet with two columns. Put the texts in one, and their labels in another."
        )
    (rows,) = tables.values()
    text = StringIO()
    csv.writer(text, "excel-tab").writerows(map(_as_shown, row) for row in rows)
    return text.getvalue()


def _as_shown(cell: object) -> object:
    """A cell as the spreadsheet shows it. A workbook holds the whole number 3 as 3.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
