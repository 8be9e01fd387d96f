"""What a request loses when it is written for another API, found by reading the result back."""

from collections import defaultdict

from promptgauge.core.notices import Path, show_path
from promptgauge.core.request import Document, Media, Other, Request, Thinking, ToolResult, walk

_SETTINGS = {
    "thinking": "the thinking setting",
    "effort": "the reasoning effort",
    "json_mode": "JSON mode",
    "task_budget": "the task budget",
    "template_options": "the template's options",
    "safety_prompt": "the safety prompt",
    "speed": "the speed",
    "window": "the context size",
}


def losses(original: Request, converted: Request) -> list[str]:
    """Name each kind of thing that `original` has more of than `converted`, with the first place that holds it."""
    before, after = _census(original), _census(converted)
    lost = [f"{what} (at {show_path(paths[0])})" for what, paths in before.items() if len(paths) > len(after[what])]
    lost += [what for name, what in _SETTINGS.items() if getattr(original, name) and not getattr(converted, name)]
    if original.tools and original.parallel_calls is False and converted.parallel_calls is not False:
        lost.append("the ban on parallel calls")
    return lost + [show_path(notice.path) or notice.text for notice in original.unseen]


def _census(request: Request) -> defaultdict[str, list[Path]]:
    """Find where the request has each kind of thing that some API has no place for."""
    census: defaultdict[str, list[Path]] = defaultdict(list)

    def note(path: Path, **held: object) -> None:
        for what, value in held.items():
            if value:
                census[what.replace("_", " ")].append(path)

    for mark in request.cache_marks:
        note(mark.path, cache_marks=True)
    for tool in request.tools:
        note(tool.path, input_examples=tool.examples, grammars=tool.grammar is not None, namespaces=tool.namespace)
        note(tool.path, deferred_loading=tool.deferred, result_schemas=tool.returns, strictness=tool.strict)
        note(tool.path, tool_search=tool.builtin.startswith("tool_search"))
    for message in request.messages:
        note(message.path, names_of_speakers=message.name)
        for block in walk(message.blocks):
            match block:
                case Thinking():
                    note(block.path, thinking=True)
                case Other():
                    note(block.path, blocks_of_one_provider=True)
                case Media():
                    note(block.path, files=True)
                case Document():
                    note(block.path, titles=block.title, context=block.context, sources=block.source)
                    note(block.path, citations=block.citations)
                case ToolResult():
                    note(block.path, error_flags=block.is_error)
    return census
