"""Streams the rows of an uploaded table: CSV, xlsx, or either in a zip."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO, Any

import charset_normalizer
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from config.core.errors import DomainError
from config.core.messages import Message

# A line number, and that line's cells.
Line = tuple[int, list[str]]

MEGABYTE = 1024 * 1024
HEADER_WITHIN = 50
MAX_COLUMNS = 200
MAX_MEMBERS = 20
# Tables shrink to about a twentieth.
MAX_COMPRESSION = 300
ZIP_MARK = b"PK\x03\x04"
OLD_EXCEL_MARK = b"\xd0\xcf\x11\xe0"
FILE_TOO_LARGE = _("Too large: The file holds %(size)s MB. The limit is %(limit)s MB.")
ARCHIVE_TOO_LARGE = _("Too large: the archive unpacks to %(size)s MB. The limit is %(limit)s MB.")
DAMAGED = _("The %(part)s is damaged or truncated. Download or save it again.")


class UnreadableFile(DomainError):
    code = "unreadable_file"


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How to recognise and decode one kind of table."""

    # Found in the header row, and what to say when it is not.
    header_pattern: re.Pattern[str]
    no_header: StrOrPromise
    max_bytes: int
    # The first that fits wins: a few Chinese names are too little text to judge by.
    encodings: list[str]
    # How much of the file decides its encoding.
    sample_bytes: int
    strict_quotes: bool


def read_lines(file: IO[bytes], layout: Layout) -> Iterator[Line]:
    """Yields the rows of a seekable file. Raises UnreadableFile, possibly after some rows."""
    _check_size(file.seek(0, io.SEEK_END), layout, FILE_TOO_LARGE)
    file.seek(0)
    mark = file.read(4)
    if not mark:
        raise UnreadableFile(_("The file is empty."))
    if mark == OLD_EXCEL_MARK:
        raise UnreadableFile(_("This is an old .xls or a locked workbook. Save it as xlsx or CSV."))
    yield from (_archive_lines if mark == ZIP_MARK else _text_lines)(file, layout)


def ends_in_mid_line(file: IO[bytes]) -> bool:
    file.seek(-2, io.SEEK_END)
    return not (re.search(rb"[\r\n]", file.read()) or zipfile.is_zipfile(file))


def _check_size(size: int, layout: Layout, problem: StrOrPromise) -> None:
    if size > layout.max_bytes:
        megabytes = {"size": size // MEGABYTE, "limit": layout.max_bytes // MEGABYTE}
        raise UnreadableFile(problem, megabytes)


def _archive_lines(file: IO[bytes], layout: Layout) -> Iterator[Line]:
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            _check_unpacked_size(members, layout)
            if "xl/workbook.xml" in archive.namelist():
                yield from _workbook_lines(file, layout)
                return
            with archive.open(_find_table(archive, layout)) as member:
                yield from _text_lines(member, layout)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError) as error:
        raise UnreadableFile(DAMAGED, {"part": Message(_("archive"))}) from error


def _check_unpacked_size(members: list[zipfile.ZipInfo], layout: Layout) -> None:
    size = sum(member.file_size for member in members)
    _check_size(size, layout, ARCHIVE_TOO_LARGE)
    if size > max(16 * MEGABYTE, MAX_COMPRESSION * sum(m.compress_size for m in members)):
        raise UnreadableFile(
            _("Too large: the archive unpacks to %(size)s MB, over %(ratio)s times its size."),
            {"size": size // MEGABYTE, "ratio": MAX_COMPRESSION},
        )


def _find_table(archive: zipfile.ZipFile, layout: Layout) -> zipfile.ZipInfo:
    """Finds the archive's one table by its content: Chinese names seldom survive zipping."""
    tables = []
    for member in archive.infolist()[:MAX_MEMBERS]:
        if member.flag_bits & 1:
            raise UnreadableFile(_("The archive has a password. Unpack it and give the CSV file."))
        with archive.open(member) as content, suppress(UnreadableFile):
            _dialect(content, layout)
            tables.append(member)
    if len(tables) > 1:
        raise UnreadableFile(
            _("The archive holds %(count)s such tables. Give one at a time."),
            {"count": len(tables)},
        )
    if not tables:
        raise UnreadableFile(layout.no_header)
    return tables[0]


def _dialect(file: IO[bytes], layout: Layout) -> tuple[str, str]:
    """Detects the encoding and the separator."""
    file.seek(0)
    sample = file.read(layout.sample_bytes)
    if len(sample) == layout.sample_bytes:
        sample = sample.rpartition(b"\n")[0]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=layout.encodings, threshold=100)
    match = min(matches, key=lambda each: layout.encodings.index(each.encoding), default=None)
    if match is None:
        raise UnreadableFile(_("The file is truncated, or is not text in UTF-8, UTF-16 or GBK."))
    return match.encoding, _separator(str(match), layout)


def _text_lines(file: IO[bytes], layout: Layout) -> Iterator[Line]:
    encoding, separator = _dialect(file, layout)
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, newline="")
    lines = iter(partial(text.readline, MEGABYTE), "")
    reader = csv.reader(
        lines, delimiter=separator, skipinitialspace=True, strict=layout.strict_quotes
    )
    try:
        yield from enumerate(reader, 1)
    except csv.Error as error:
        raise UnreadableFile(
            _(
                "Line %(line)s: a quotation mark is unmatched, or the file is truncated "
                "(%(error)s)."
            ),
            {"line": reader.line_num, "error": error},
        ) from error
    except UnicodeError as error:
        part = Message(_("text after line %(line)s"), line=reader.line_num)
        raise UnreadableFile(DAMAGED, {"part": part}) from error
    finally:
        # The file stays the caller's to close.
        if not file.closed:
            text.detach()


def _separator(sample: str, layout: Layout) -> str:
    top = re.split(r"\r\n?|\n", sample, maxsplit=HEADER_WITHIN)[:HEADER_WITHIN]
    headers = [line for line in top if layout.header_pattern.search(line)]
    if not headers:
        raise UnreadableFile(layout.no_header)
    return max(",;\t|", key=lambda mark: max(line.count(mark) for line in headers))


def _workbook_lines(file: IO[bytes], layout: Layout) -> Iterator[Line]:
    # It takes a fifth of a second to import.
    import openpyxl

    def lines(sheet: Any) -> Iterator[Line]:
        # Some programs write a wrong size, which would hide rows.
        sheet.reset_dimensions()
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            yield number, [_cell_text(value) for value in row[:MAX_COLUMNS]]

    def has_header(top: Iterator[Line]) -> bool:
        return any(
            layout.header_pattern.search(",".join(row)) for _line, row in islice(top, HEADER_WITHIN)
        )

    try:
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as workbook:
            sheets = [sheet for sheet in workbook.worksheets if has_header(lines(sheet))]
            if len(sheets) > 1:
                titles = ", ".join(sheet.title for sheet in sheets)
                raise UnreadableFile(
                    _("Several sheets hold such a table (%(titles)s). Keep one."),
                    {"titles": titles},
                )
            if not sheets:
                raise UnreadableFile(layout.no_header)
            yield from lines(sheets[0])
    except (LookupError, SyntaxError, TypeError) as error:
        raise UnreadableFile(DAMAGED, {"part": Message(_("workbook"))}) from error


def _cell_text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        # A spreadsheet keeps 15 digits, so a longer number shows as the rounded thing it is.
        return f"{value:.15g}"
    return "" if value is None else str(value)
