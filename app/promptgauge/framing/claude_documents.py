"""Documents and search results in Claude's prompt."""

import re

from promptgauge.catalog import Model
from promptgauge.catalog.traits import ClaudeTraits
from promptgauge.core.request import Block, Document, Media
from promptgauge.framing.prompt import Prompt

LIST_TOKENS = 12  # the tags around a run of documents
_DOCUMENT_TOKENS = 25  # one document's tags, with its index and type
_TAG_MARGIN = 6
_SEARCH_RESULT_MARGIN = 25  # no recording shows one
_SENTENCE_END = re.compile(r"[.!?]\s++(?=\S)|\S\n\n(?=\S)|[。！？](?=\S)")


def is_document(block: Block) -> bool:
    return type(block) is Document or (type(block) is Media and block.kind == "pdf")


def is_cited(block: Block) -> bool:
    return isinstance(block, Document | Media) and block.citations


def add_document(prompt: Prompt, document: Document, model: Model) -> None:
    """Add a document with its tags."""
    prompt.fixed("<document>\n", _DOCUMENT_TOKENS, document)
    for tag, value in (("title", document.title), ("source", document.source), ("context", document.context)):
        if value:
            prompt.text(f"<{tag}>{value}</{tag}>\n", document)
            prompt.widen(_TAG_MARGIN)
    for text in document.texts:
        prompt.text(text.text, text)
    prompt.fixed("\n</document>", 0, document)
    prompt.widen(_SEARCH_RESULT_MARGIN if document.source else _TAG_MARGIN)
    if document.citations and (further := _citable_chunks(document) - 1) > 0:
        tokens = further * model.traits_as(ClaudeTraits).citable_chunk
        prompt.fixed(f"[tags that number {further + 1:,} citable chunks]", tokens, document)
        prompt.widen(tokens / 2)


def _citable_chunks(document: Document) -> int:
    """Count what can be cited: the sentences of plain text, or the blocks of content that came in blocks."""
    if document.source or len(document.texts) != 1:
        return len(document.texts)
    return len(_SENTENCE_END.findall(document.texts[0].text)) + 1
