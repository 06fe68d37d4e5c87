"""SQL that reads a time, after the order of day and month and the time zone are settled."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from django.conf import settings
from django.utils.translation import gettext as _
lazy from duckdb import DuckDBPyConnection

from annotation.logs.errors import AmbiguityError, MappingChoice
from annotation.logs.mapping.spec import DAY_FIRST, MONTH_FIRST
from annotation.logs.sql import quote_literal
from annotation.logs.transform.extraction.cells import CellReader, Problem, RowCheck

YEAR_LAST = r"^\s*(\d\d?)([/.-])(\d\d?)[/.-]\d\d"
DATE_REPLACEMENTS = {DAY_FIRST: r"20\3-\2-\1", MONTH_FIRST: r"20\3-\1-\2"}
AMBIGUOUS_ZONES = {
    "CST": ("Asia/Shanghai", "America/Chicago"),
    "IST": ("Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"),
    "BST": ("Europe/London", "Asia/Dhaka"),
    "AST": ("America/Halifax", "Asia/Riyadh"),
}


def select_time(connection: DuckDBPyConnection, reader: CellReader, examples: list[str]) -> str:
    """`examples` are values of the column. This sets the connection's time zone."""
    mapping = reader.mapping
    zone = mapping.time_zone or settings.TIME_ZONE
    connection.execute(f"SET TimeZone = {quote_literal(zone)}")
    suffixes = "|".join(
        map(re.escape, _get_local_abbreviations(zone, examples, bool(mapping.time_zone)))
    )
    cell = reader.add_value(f"trimmed({reader.read_cell(mapping.time or '')})")
    text = (
        reader.add_value(rf"regexp_replace({cell}, '\s+({suffixes})$', '')") if suffixes else cell
    )
    order = mapping.date_order or _infer_date_order(connection, reader, text, examples)
    time = reader.add_value(
        f"try(parse_time({text}, {quote_literal(DATE_REPLACEMENTS.get(order, ''))}))"
    )
    is_in_range = f"coalesce({time} BETWEEN '1970-01-02' AND '2200-01-01', false)"
    is_bad = f"NOT {is_in_range} AND NOT is_blank({text})"
    reader.checks.append(RowCheck(is_bad, Problem.TIME, cell, mapping.time or ""))
    return time


def _get_local_abbreviations(zone: str, examples: list[str], is_zone_given: bool) -> set[str]:
    """Return the abbreviations in `examples` that stand for `zone`, such as CST in Shanghai."""
    year = datetime.now(ZoneInfo(zone)).year
    own = {datetime(year, month, 1, tzinfo=ZoneInfo(zone)).tzname() or "" for month in (1, 7)}
    used = {
        match[1]
        for text in examples
        if (match := re.search(r"\d\s+(?:[AP]M\s+)?([A-Z]{3,4})$", text))
    }
    for abbreviation in sorted((used & AMBIGUOUS_ZONES.keys()) - own):
        if not is_zone_given:
            message = _(
                "The time zone “%(abbreviation)s” may be %(zones)s. Choose one with --time-zone."
            )
            zones = AMBIGUOUS_ZONES[abbreviation]
            raise AmbiguityError(
                message % {"abbreviation": abbreviation, "zones": ", ".join(zones)},
                [MappingChoice("time_zone", name) for name in zones],
            )
        own.add(abbreviation)
    return own if used & own else set()


def _infer_date_order(
    connection: DuckDBPyConnection, reader: CellReader, text: str, examples: list[str]
) -> str:
    """Return whether 01/02/2025 starts with the day, as the whole column shows."""
    example = next(filter(None, (re.match(YEAR_LAST + r"\d*", value) for value in examples)), None)
    if not example:
        return ""
    if example[2] == ".":
        return DAY_FIRST
    first, second = (
        f"try_cast(regexp_extract({text}, {quote_literal(YEAR_LAST)}, {group}) AS INTEGER)"
        for group in (1, 3)
    )
    numbers = reader.select.build_sql({"a": first, "b": second})
    [(is_day_first, is_month_first, are_equal)] = connection.execute(
        f"SELECT max(a) > 12, max(b) > 12, bool_and(a = b) FROM ({numbers})"
    ).fetchall()
    if is_day_first or is_month_first or are_equal:
        return MONTH_FIRST if is_month_first and not is_day_first else DAY_FIRST
    message = _(
        "The date “%s” may start with the day or with the month. Choose the order of dates "
        "(--date-order dmy or mdy)."
    )
    choices = [
        MappingChoice("date_order", DAY_FIRST, _("Day first")),
        MappingChoice("date_order", MONTH_FIRST, _("Month first")),
    ]
    raise AmbiguityError(message % example[0].strip(), choices)
