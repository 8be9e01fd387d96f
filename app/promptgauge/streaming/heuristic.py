"""Characters over a ratio that suits the content: an answer that needs no vocabulary."""

import re

_PROSE, _CODE, _IDEOGRAPHS, _OTHER_SCRIPTS = 4.0, 2.75, 1.5, 2.5  # characters to a token
# Of signs and digits. Between these the ratios are mixed, as a switch from one to the other would make the count fall.
_PROSE_SHARE, _CODE_SHARE = 0.04, 0.10

_SIGN = re.compile(r"[0-9{}\[\]()=<>\\/$|&_;:@^~+\"]")
_IDEOGRAPH = re.compile("[\u2e80-\ud7ff\uf900-\U0010ffff]")  # with kana, Hangul and emoji


class Heuristic:
    def __init__(self) -> None:
        self._ascii = self._signs = self._ideographs = self._others = 0

    def add(self, text: str) -> None:
        plain = len(text.encode("ascii", "ignore"))
        ideographs = len(_IDEOGRAPH.findall(text)) if plain < len(text) else 0
        self._ascii += plain
        self._signs += len(_SIGN.findall(text))
        self._ideographs += ideographs
        self._others += len(text) - plain - ideographs

    @property
    def tokens(self) -> int:
        code = min(max((self._signs - _PROSE_SHARE * self._ascii) / (_CODE_SHARE - _PROSE_SHARE), 0), self._ascii)
        tokens = (self._ascii - code) / _PROSE + code / _CODE
        tokens += self._ideographs / _IDEOGRAPHS + self._others / _OTHER_SCRIPTS
        return max(round(tokens), 1) if tokens else 0
