"""Which of a table's headings holds which field."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from promptgauge.core.schema import LABELS_TYPE, TYPES


class Field(NamedTuple):
    title: str
    type: str
    spellings: str  # best first, each as `_key` leaves it


FIELDS = {
    "model": Field(
        "Model", "VARCHAR", "model modelversion responsemodel modelpermaslug modelid modelslug deployment engine modell"
    ),
    "input_tokens": Field("Input tokens", "BIGINT", "input prompt in context request inputprompt eingabe"),
    "output_tokens": Field("Output tokens", "BIGINT", "output completion out generated candidates response ausgabe"),
    "time": Field(
        "Date or time",
        "TIMESTAMP",
        "timestamp datetime time createdat created starttime startedat startingat requesttime requestedat requestdate "
        "eventtime timegenerated ts date day month datum",
    ),
    "feature": Field(
        "Feature",
        "VARCHAR",
        "feature usecase workflow task app application productarea product project workspace projectid",
    ),
    "customer": Field(
        "Customer",
        "VARCHAR",
        "customer customerid client clientid tenant tenantid company account accountid enduser kunde",
    ),
    "document": Field("Document", "VARCHAR", "document documentid doc docid file dokument"),
    "cache_read_tokens": Field(
        "Input read from the cache",
        "BIGINT",
        "cacheread cachereadinput inputcacheread cached cachedinput inputcached cachedprompt promptcached cachehit "
        "promptcachehit cachedcontent cachereads",
    ),
    "uncached_input_tokens": Field(
        "Input without the cache",
        "BIGINT",
        "uncachedinput inputuncached inputnocache uncached promptcachemiss inputwocachewrite",
    ),
    "cache_write_tokens": Field(
        "Input written to the cache",
        "BIGINT",
        "cachewrite cachewriteinput inputcachewrite cachecreation cachecreationinput cachewrites inputwcachewrite",
    ),
    "cache_write_5m_tokens": Field(
        "Five-minute cache writes", "BIGINT", "cachewrite5m inputcachewrite5m ephemeral5minput"
    ),
    "cache_write_1h_tokens": Field(
        "One-hour cache writes", "BIGINT", "cachewrite1h inputcachewrite1h ephemeral1hinput"
    ),
    "reasoning_tokens": Field("Reasoning tokens", "BIGINT", "reasoning thinking thoughts reasoningoutput"),
    "requests": Field("Requests in the row", "BIGINT", "requests modelrequests request calls apicalls apirequests"),
    "id": Field("Request id", "VARCHAR", "responseid requestid generationid completionid messageid callid id"),
    "clock": Field("Time of day, if apart", "CLOCK", "time timeday uhrzeit"),
    "provider": Field("Provider", "VARCHAR", "provider vendor customprovider"),
    "batch": Field("Batch", "BOOLEAN", "batch isbatch batched"),
    "service_tier": Field("Service tier", "VARCHAR", "servicetier"),
    "tier": Field("Tier, under another name", "TIER", "tier type processingtier processing"),
    "speed": Field("Speed", "TIER", "speed"),
    "region": Field("Where it was served", "VARCHAR", "inferencegeo inferenceregion"),
    "run": Field("Run", "VARCHAR", "run runid sessionid session conversationid threadid traceid"),
    "labels": Field("Labels, as JSON", LABELS_TYPE, "labels tags"),
    "status": Field("Status", "STATUS", "status statuscode"),
    "web_searches": Field("Web searches", "INTEGER", "websearches websearch websearchrequests"),
    "app_estimate": Field("Your own estimate of the input", "BIGINT", "appestimate estimate estimatedinput"),
    "logged_cost_usd": Field("Cost as stated, in dollars", "DOUBLE", "loggedcostusd costusd cost spend amountusd"),
}
USAGE_FIELDS = ("input_tokens", "uncached_input_tokens", "output_tokens")
_NOT_IMPORTED = {
    "import_id",
    "model_id",
    "cost_note",
    "price_source",
    "batch_assumed",
    *(n for n in TYPES if n.endswith("cost_usd")),
}
# The other columns of `usage` are matched by their own names only, as in a file from `usage export`.
_OWN = {name: kind for name, kind in TYPES.items() if name not in FIELDS and name not in _NOT_IMPORTED}
KINDS = {name: field.type for name, field in FIELDS.items()} | _OWN

LABEL = "labels."  # and a name, is the field of one free label
# Any other column could hold a prompt, which the log must not keep unasked.
_LABEL_WORDS = (
    "release version appversion promptversion environment env stage team department costcenter costcentre experiment "
    "variant cohort plan segment country region channel service agent endpoint app application product project "
    "workspace organization organisation org user useremail member apikey key contextwindow tier branch"
)
_LABEL_KEYS = frozenset(word + ending for word in _LABEL_WORDS.split() for ending in ("", "id"))
_LABEL_PREFIX = re.compile(r"(?:labels?|tags?)[._: ]+(.+)", re.IGNORECASE)

_FILLER = frozenset(
    {"token", "count", "num", "n", "number", "of", "usage", "used", "total", "sum", "llm", "utc", "name"}
)
_SPELLINGS = frozenset(spelling for field in FIELDS.values() for spelling in field.spellings.split())
_STATISTIC = re.compile(r"avg|average|mean|median|max|min|p\d\d|cumulative")


def kind_of(name: str) -> str:
    return "VARCHAR" if name.startswith(LABEL) else KINDS[name]


def is_field(name: str) -> bool:
    return name in KINDS or (name.startswith(LABEL) and name != LABEL)


def label_field(heading: str) -> str:
    """Give the field that keeps a column as a free label: `labels.api_key` for “API Key”."""
    prefixed = _LABEL_PREFIX.fullmatch(heading)
    return LABEL + (prefixed[1] if prefixed else "_".join(_words(heading.rpartition(".")[2])) or heading)


def match_labels(headings: Iterable[str]) -> dict[str, str]:
    """Field → heading, for the columns that are plainly labels."""
    return {
        label_field(heading): heading
        for heading in headings
        if (_LABEL_PREFIX.fullmatch(heading) and "token" not in _words(heading))
        or (_key(heading.rpartition(".")[2]) in _LABEL_KEYS and not {"token", "count"} & set(_words(heading)))
    }


def distinct_headings(cells: list[str]) -> list[str]:
    """Name an empty or repeated heading by its place."""
    return [
        cell if cell and cell not in cells[:place] else f"{cell} (column {place + 1})".strip()
        for place, cell in enumerate(cells)
    ]


def match_columns(header: Iterable[str], fits: Callable[[str, str], bool]) -> dict[str, str]:
    """Field → heading. `fits(field, heading)` says whether the column's cells look like the field's."""
    free = list(header)
    is_export = "tokenizer_version" in free
    matched = {}
    for name in KINDS:
        if name in FIELDS:
            ranked = sorted((rank, place) for place, heading in enumerate(free) if (rank := _rank(name, heading)))
            candidates = [free[place] for _, place in ranked]
        else:  # `method` and `language` mean other things in other tables
            candidates = [h for h in free if _words(h) == _words(name) and (is_export or KINDS[name] != "VARCHAR")]
        fitting = [heading for heading in candidates if fits(name, heading)]
        # Cells that don't fit a plainly named column are bad rows, and should be reported as such.
        if heading := next(iter(fitting or [h for h in candidates if _is_plainly_named(name, h)]), None):
            matched[name] = heading
            free.remove(heading)
    # Anthropic's field names, whose input_tokens leaves out the cache.
    cache_keys = {_key(matched.get(name, "")) for name in ("cache_read_tokens", "cache_write_tokens")}
    if cache_keys & {"cachereadinput", "cachecreationinput"} and says_only_input(matched.get("input_tokens", "")):
        matched.setdefault("uncached_input_tokens", matched.pop("input_tokens"))
    return matched


def says_only_input(heading: str) -> bool:
    """Say whether a heading names the input, with no word on whether that includes the cache."""
    return _key(heading) == "input"


def _rank(name: str, heading: str) -> tuple[bool, int] | None:
    spellings, words = FIELDS[name].spellings.split(), _words(heading)
    key, says_tokens = _spelling_in(heading), "token" in words
    if key not in spellings or (says_tokens and not name.endswith(("tokens", "estimate"))):
        return None
    if name.endswith("tokens") and any(map(_STATISTIC.fullmatch, words)):
        return None
    if key in ("request", "response", "context", "cachehit") and name != "requests" and not says_tokens:
        return None  # "Request count" is no input
    return not says_tokens, spellings.index(key)


@lru_cache(maxsize=4096)
def _spelling_in(heading: str) -> str:
    """Find the longest end of a dotted heading that spells a field, so that `cache_read.input_tokens` is no input."""
    parts = heading[:200].split(".")
    return next((key for start in range(len(parts)) if (key := _key(".".join(parts[start:]))) in _SPELLINGS), "")


def _is_plainly_named(name: str, heading: str) -> bool:
    return "token" in _words(heading) or (name == "time" and _key(heading) in ("date", "timestamp", "datetime"))


def _key(heading: str) -> str:
    """“Total Input Tokens”, `inputTokenCount` and `usage.input_tokens` are all `input`."""
    return "".join(word for word in _words(heading) if word not in _FILLER)


@lru_cache(maxsize=4096)
def _words(heading: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:200]).lower()
    return tuple(re.findall(r"[^\W_]+|[€£¥]", re.sub("tokens?", " token ", spaced)))
