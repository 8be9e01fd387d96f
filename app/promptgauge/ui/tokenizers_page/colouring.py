"""Tokens as coloured HTML, for which Streamlit has no element."""

import html
import re
from pathlib import Path

from promptgauge.tokenizers.unknown import is_unknown
from promptgauge.vocab import Token, Vocabulary

STYLE = Path(__file__).with_name("tokens.css")

_COLOURS = 5
# Control characters would be dropped, and those that force a direction would reorder the text around them.
_SPECIAL = re.compile(r"[\x00-\x20\x7f-\xa0\u2007\u200b\u202a-\u202f\u2066-\u2069\u3000\ufeff]")
_BLANKS = {"\n": "break", "\t": "tab", **dict.fromkeys(" \xa0\u2007\u202f\u3000", "space")}


def coloured(tokens: list[Token], vocabulary: Vocabulary, *, white_space: bool = False) -> str:
    """Write a vocabulary's tokens in turns of colour, with those that it doesn't know struck out."""
    spans = "".join(_span(token, index % _COLOURS, is_unknown(token, vocabulary)) for index, token in enumerate(tokens))
    return f'<div class="tokens{" blanks" if white_space else ""}" dir="auto">{spans}</div>'


def _span(token: Token, colour: int, is_lost: bool) -> str:
    ids = ", ".join(map(str, token.ids))
    if token.size == 1:
        title, badge = f"id {ids}" if ids else "1 token (id not published)", ""
    else:
        title, badge = f"{token.size} tokens" + (f": ids {ids}" if ids else ""), f' data-size="{token.size}"'
    kind, title = ("unknown", f"unknown to this tokenizer; {title}") if is_lost else (f"c{colour}", title)
    return f'<span class="{kind}" title="{title}"{badge}>{_SPECIAL.sub(_special, html.escape(token.text))}</span>'


def _special(found: re.Match[str]) -> str:
    """Blanks are entities, because Streamlit trims the lines of HTML."""
    code = ord(found[0])
    if kind := _BLANKS.get(found[0]):
        return f'<i class="{kind}">&#{code};</i>'
    return f'<i class="control" data-code="{code:02X}"></i>'
