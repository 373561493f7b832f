"""Whom to call, by country. docs/safety.md says where each number can be confirmed."""

import locale
import re
from typing import NamedTuple


class Numbers(NamedTuple):
    emergency: str  # each follows the word "call"
    helpline: str


UNKNOWN = Numbers("the emergency services", "a doctor")
_IN_THE_EU = "AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IT LT LU LV MT NL PL PT RO SE SI SK"
REGIONS = dict.fromkeys(_IN_THE_EU.split(), Numbers("112", UNKNOWN.helpline)) | {
    "AT": Numbers("112", "Telefonseelsorge on 142"),
    "AU": Numbers("000", "Lifeline on 13 11 14"),
    "CA": Numbers("911", "the crisis helpline on 988"),
    "CH": Numbers("112", "the helpline on 143"),
    "DE": Numbers("112", "Telefonseelsorge on 0800 111 0 111"),
    "ES": Numbers("112", "the helpline on 024"),
    "FR": Numbers("112", "the helpline on 3114"),
    "GB": Numbers("999", "Samaritans on 116 123"),
    "IE": Numbers("112", "Samaritans on 116 123"),
    "IN": Numbers("112", UNKNOWN.helpline),
    "JP": Numbers("119", UNKNOWN.helpline),
    "NL": Numbers("112", "the helpline on 0800 0113"),
    "NZ": Numbers("111", "the helpline on 1737"),
    "SG": Numbers("995", UNKNOWN.helpline),
    "US": Numbers("911", "the crisis lifeline on 988"),
}


def region_of_locale() -> str | None:
    """Such as GB, from en_GB. `getlocale` will not do: it takes a container's C.UTF-8 for en_US."""
    named = re.match(r"[a-z]+[_-]([A-Z]{2})\b", locale.setlocale(locale.LC_CTYPE))
    return named[1] if named and named[1] in REGIONS else None
