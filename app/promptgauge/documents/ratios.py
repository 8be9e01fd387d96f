"""A corpus's own characters and words per token. For planning: one document can be far from them."""

from collections import defaultdict
from typing import NamedTuple

from promptgauge.core.display import language_name
from promptgauge.documents.costs import Quotation, Quote
from promptgauge.tokenizers.tally import RULE_OF_THUMB
from promptgauge.vocab.content import ContentKind

_KINDS = {None: "All documents", "prose": "Prose", "code": "Code", "json": "JSON", "numbers": "Tables of numbers"}


class Ratio(NamedTuple):
    model: str
    language: str | None
    kind: ContentKind | None  # None for the whole corpus
    documents: int
    characters_per_token: float
    words_per_token: float | None  # None where a script has no spaces

    @property
    def title(self) -> str:
        return f"{language_name(self.language)} prose" if self.language else _KINDS[self.kind]

    @property
    def rule_error(self) -> float:
        """By what share four characters a token misses the count. Negative where it counts too few."""
        return self.characters_per_token / RULE_OF_THUMB - 1


def ratios(quotation: Quotation) -> list[Ratio]:
    """List the ratios by language and kind of content, after those of the whole corpus if it is mixed."""
    whole: dict[str, list[Quote]] = defaultdict(list)
    groups: dict[tuple[str | None, ContentKind], dict[str, list[Quote]]] = defaultdict(lambda: defaultdict(list))
    for each in quotation.quotes:
        if each.counted.text_tokens:
            whole[each.model].append(each)
            groups[each.profile.language, each.profile.kind][each.model].append(each)
    overall = [_ratio(quotes, None, None) for quotes in whole.values()] if len(groups) > 1 else []
    commonest_first = sorted(groups, key=lambda group: -sum(map(len, groups[group].values())))
    return overall + [_ratio(quotes, *group) for group in commonest_first for quotes in groups[group].values()]


def _ratio(quotes: list[Quote], language: str | None, kind: ContentKind | None) -> Ratio:
    tokens = sum(each.counted.text_tokens for each in quotes)
    characters = sum(each.profile.characters for each in quotes)
    words = [each.profile.words for each in quotes if each.profile.words is not None]
    words_per_token = sum(words) / tokens if len(words) == len(quotes) else None
    return Ratio(quotes[0].model, language, kind, len(quotes), characters / tokens, words_per_token)
