"""A CSV list of clips: its separator, its rows, and what its columns mean."""

import csv
import io
import logging
import math
import re
from functools import cache
from pathlib import Path

from actiond.core.errors import InvalidError
from actiond.core.labels import tidy

VIDEO_SUFFIX = re.compile(
    r"\.(h?26[45]|3g[2p]|asf|avi|dav|dv|f[4l]v|gif|hevc|ivf|m2ts?|m[24]v|mjpe?g|mkv|mo[dv]|mp4|mpe?g|mts|mxf|ogv|qt"
    r"|rm|rmvb|ts|vob|webm|wmv|wtv|y4m)",
    re.IGNORECASE,
)
SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(["val", "valid", "validation", "dev"], "val")

COLUMNS = ("path", "label", "split", "group", "start_s", "duration_s", "region")
"""Their order in a list with no header."""
HEADINGS = {
    "path": "(video|clip)?(file)?(path|name)|(video|clip)?file|video|clip",
    "label": "(action|class)?(label|class|action|activity|category)(name)?",
    "split": "(data)?(split|set|subset|partition)",
    "group": "(group|subject|person)(id)?",
    "start_s": "(time)?(start|begin|from)(time)?(in)?(s|secs?|seconds)?",
    "end_s": "(time)?(end|stop|to)(time)?(in)?(s|secs?|seconds)?",
    "duration_s": "(duration|length)(in)?(s|secs?|seconds)?",
    "region": "region",
}
"""What people call each column, in lower case and with only the letters and digits."""
REMARKS = "|id|(clip|video)id|no|index|notes?|comments?|description|fps|width|height"
"""Headings of columns that cannot change what a row means."""

Rows = dict[int, list[str]]

log = logging.getLogger(__name__)


def read_list(file: Path) -> dict[int, dict[str, str]]:
    """Each row's cells by what they mean, by line number."""
    rows = _read_rows(file)
    header_line = next((line for line, cells in rows.items() if {"path", "label"} <= set(map(_meaning, cells))), 0)
    header = rows.get(header_line, [])
    if rows and not header:
        _refuse_partial_header(file, next(iter(rows.values())))
    body = {line: cells for line, cells in rows.items() if line > header_line and not _is_aside(cells, header)}
    columns = _columns(file, header, body) if header else COLUMNS
    for line, cells in body.items():
        if any(cells[len(columns) :]):
            raise InvalidError(
                f"{file}, line {line}: it has more cells than there are columns; put quotes around text with commas."
            )
    return {line: dict(zip(columns, cells, strict=False)) for line, cells in body.items()}


def parse_seconds(text: str) -> float | None:
    """From seconds or hours:minutes:seconds. `1:30` could be either of two times, and is not read."""
    text = text.replace(",", ".")
    if clock := re.fullmatch(r"(\d{1,3}):([0-5]\d):([0-5]\d(?:\.\d+)?)", text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3])
    try:
        seconds = float(text)
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None


def _read_rows(file: Path) -> Rows:
    """The cells of each row that has any, by the number of its first line."""
    try:
        lines = list(io.StringIO(file.read_text("utf-8-sig")))
    except UnicodeDecodeError:
        raise InvalidError(f'{file} is not a list in UTF-8 text. Save it as "CSV UTF-8".') from None
    delimiter = max("\t;,|", key=lambda candidate: _count_divided(lines, candidate))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows: Rows = {}
    first = 1
    try:
        for row in reader:
            if _swallows_rows(row, lines[first - 1 : reader.line_num], delimiter):
                raise csv.Error
            cells = [cell.strip() for cell in row]
            if any(cells):
                rows[first] = cells
            first = reader.line_num + 1
    except csv.Error:
        raise InvalidError(f'{file}, line {first}: a quote (") is opened and not closed; close or remove it.') from None
    return rows


def _count_divided(lines: list[str], delimiter: str) -> int:
    """How many lines the delimiter divides, outside quotes."""
    return sum(delimiter in re.sub('"[^"]*"', "", line) for line in lines)


def _swallows_rows(row: list[str], lines: list[str], delimiter: str) -> bool:
    """Whether a quote runs on to the end of the file, or over other clips. A cell may have line breaks of its own."""
    if any(delimiter in line and VIDEO_SUFFIX.search(line) for cell in row for line in cell.splitlines()[1:]):
        return True
    with_one_more = csv.reader([*lines, "\n"], delimiter=delimiter, skipinitialspace=True)
    return len(list(with_one_more)) == 1


def _refuse_partial_header(file: Path, first_row: list[str]) -> None:
    meanings = set(map(_meaning, first_row))
    if meanings & {"path", "label"} and not any(map(VIDEO_SUFFIX.search, first_row)):
        lacking = "label" if "path" in meanings else "path"
        raise InvalidError(f"{file}: none of the columns {', '.join(first_row)} is named {lacking}. Rename or add one.")


def _is_aside(cells: list[str], header: list[str]) -> bool:
    """A comment, or the header again where lists were joined."""
    is_comment = cells[0].startswith("#") and not any(cells[1:])
    return is_comment or list(map(_letters, cells)) == list(map(_letters, header))


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", tidy(heading).lower())


def _meaning(heading: str) -> str:
    """Empty if it has none."""
    return next((column for column, names in HEADINGS.items() if re.fullmatch(names, _letters(heading))), "")


def _columns(file: Path, header: list[str], body: Rows) -> tuple[str, ...]:
    """What each column means. One that may hold times or splits is never passed over."""
    columns = [_meaning(heading) for heading in header]
    for place, heading in enumerate(header):
        is_renamed = _letters(heading) != _letters(columns[place])
        if (place > 0 and heading.startswith("#")) or (is_renamed and columns[place] in map(str.lower, header)):
            columns[place] = ""  # set aside by its owner, or outranked, as `name` is by `path`
    ignored = []
    for place, (heading, column) in enumerate(zip(header, columns, strict=True)):
        if column and columns.index(column) != place:
            twin = header[columns.index(column)]
            raise InvalidError(f"{file}: the columns {twin!r} and {heading!r} both give the {column}. Rename one.")
        values = [cells[place] for cells in body.values() if place < len(cells) and cells[place]]
        if column or not values or heading.startswith("#") or (heading and re.fullmatch(REMARKS, _letters(heading))):
            continue
        name = repr(heading) if heading else f"number {place + 1}"
        is_row_number = place == 0 and not heading
        if not is_row_number and _may_matter(heading, values, columns):
            raise InvalidError(
                f"{file}: the column {name} is not understood. Name it split, group, start_s, end_s, duration_s or "
                "region (times are in seconds), or put # before its name to have it ignored."
            )
        ignored.append(name)
    if ignored:
        _warn_once(f"{file}: columns that are not understood are ignored: {', '.join(ignored)}.")
    return tuple(columns)


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def _may_matter(heading: str, values: list[str], columns: list[str]) -> bool:
    """Whether a column looks like the splits or the times that the other columns lack."""
    letters = _letters(heading)
    holds_splits = re.search("split|train|test|fold", letters) or all(value.lower() in SPLITS for value in values)
    holds_times = re.search("start|begin|^end|end$|offset", letters) or all(
        re.fullmatch(r"\d[\d.,:]*( ?m?s)?", value) for value in values
    )
    has_times = "start_s" in columns and ("end_s" in columns or "duration_s" in columns)
    return bool(holds_splits and "split" not in columns) or bool(holds_times and not has_times)
