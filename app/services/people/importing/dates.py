"""Reading dates and times as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from dateutil import parser

type DateOrder = Literal["dmy", "mdy"]

NEVER = 9999  # HR systems write this year to mean "no end date"
# Names such as CST stand for several zones, and dateutil reads "GMT+3" as three hours behind.
UNCLEAR_ZONE = re.compile(r"(UTC|GMT)\s*[+-]", re.IGNORECASE)


def order_of(cells: Iterable[str]) -> DateOrder | None:
    """Detect the date order. A number over 12 is the day. Dates with dots have the day first."""
    starts = [match for cell in cells if (match := re.match(r"(\d\d?)([./-])(\d\d?)\2", cell))]
    day_first = any(int(start[1]) > 12 or start[2] == "." for start in starts)
    month_first = any(int(start[3]) > 12 for start in starts)
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def start_of(text: str, order: DateOrder | None, time_zone: str | None) -> datetime:
    return _in_zone(_parse_date(text, order), time_zone)


def end_of(text: str, order: DateOrder | None, time_zone: str | None) -> datetime | None:
    """An end date includes the whole day, even if a spreadsheet has added 00:00 to it."""
    moment = _parse_date(text, order)
    if moment.year == NEVER:
        return None
    is_whole_day = moment.time() == time.min and not moment.tzinfo
    return _in_zone(moment + timedelta(days=is_whole_day), time_zone)


def _parse_date(text: str, order: DateOrder | None) -> datetime:
    def offset_s(name: str | None, seconds: int | None) -> int | None:
        if (name and seconds is None) or UNCLEAR_ZONE.search(text):
            raise LookupError(name)
        return seconds

    if re.match(r"\D*\d{4}", text):  # the year comes first, and so the month is next
        day_first_choices = [False]
    else:
        day_first_choices = [order == "dmy"] if order else [False, True]
    # Parse with two very different defaults. An incomplete date then gives two different results.
    try:
        readings = {
            parser.parse(text, default=default, dayfirst=choice, tzinfos=offset_s)
            for choice in day_first_choices
            for default in (datetime(2001, 1, 1), datetime(2104, 3, 3))
        }
    except LookupError as error:
        raise ValueError(f"The time zone of {text!r} is unclear. Write it as +01:00.") from error
    except (ValueError, ArithmeticError) as error:
        raise ValueError(f"Found no date in {text!r}. Write it as 2030-12-31.") from error
    if len(readings) > 1:
        raise ValueError(f"{text!r} may be several dates. Write 2030-12-31, or give dmy or mdy.")
    return readings.pop()


def _in_zone(moment: datetime, time_zone: str | None) -> datetime:
    if moment.tzinfo:
        return moment
    if not time_zone:
        raise ValueError("Dates need the site's time_zone. Set that first.")
    return moment.replace(tzinfo=ZoneInfo(time_zone))
