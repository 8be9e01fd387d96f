"""What the readers of transcripts share."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json
from promptgauge.logs.base import Found, LogFormat
from promptgauge.logs.checks import account_for

_TITLE_CHARACTERS = 300
# How agents begin the context that they send in the user's name.
_ADDED_TEXT = ("# AGENTS.md", "Caveat:", "[Request interrupted", "This is the Qwen Code", "This is the Gemini CLI")
_OPENING_TAG = re.compile(r"<([\w-]+)[^<>]*>")
_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*)")
# Claude Code makes its worktrees inside the project, and Codex far from it, under the project's name.
_CLAUDE_WORKTREE = re.compile(r"[\\/]\.claude[\\/]worktrees[\\/].*")
_CODEX_WORKTREE = re.compile(r".*[\\/]\.codex[\\/]worktrees[\\/][^\\/]+[\\/]")


def typed_prompt(texts: Iterable[str]) -> str | None:
    """Find the start of what the user wrote, after the context that an agent puts first, mostly in tags."""
    for whole in texts:
        text = whole.strip()
        while (tag := _OPENING_TAG.match(text)) and (end := f"</{tag[1]}>") in text:
            text = text.partition(end)[2].lstrip()
        if text and not (text.startswith(_ADDED_TEXT) or (text.startswith("<") and text.endswith(">"))):
            return text[:_TITLE_CHARACTERS]
    return None


class Transcript(LogFormat):
    """Holds a file's calls until its end, since a later line may repeat, complete or disown one."""

    IS_TRANSCRIPT = True

    def __init__(self, all_records: Callable[[], Iterator[Json]], path: Path | None = None) -> None:
        super().__init__(all_records, path)
        self.calls: list[Exchange] = []
        self.project: str | None = None
        self._project_parents: tuple[str, ...] = ()
        self._first_prompts: dict[str | None, str] = {}  # by run
        self._commands: dict[str | None, str] = {}  # the latest slash command, which is a prompt if a call follows
        self.start()

    def start(self) -> None:
        """Set up the reader's own state."""

    def hold(self, call: Exchange, record: Json) -> Exchange:
        """Keep a call, with a note of any figure in its record that was not read."""
        account_for(call, record, self.NOT_USAGE)
        call.is_partial = True
        self.calls.append(call)
        if call.run in self._commands:
            self._first_prompts.setdefault(call.run, self._commands[call.run])
        return call

    def works_in(self, folder: Any) -> None:
        """Name the project after the first working folder that the file gives."""
        if self.project is None and isinstance(folder, str) and folder:
            path = PureWindowsPath(_CODEX_WORKTREE.sub("", _CLAUDE_WORKTREE.sub("", folder)))  # takes either slash
            self.project, self._project_parents = path.name or folder, path.parts[bool(path.anchor) : -1]

    def asked(self, run: str | None, content: Any) -> None:
        """Note a user's message, as text or as blocks, in case it is the run's first prompt."""
        if run not in self._first_prompts:
            texts = [content] if isinstance(content, str) else [block.get("text") for block in dicts_in(content)]
            texts = [text for text in texts if isinstance(text, str)]
            if prompt := typed_prompt(texts):
                self._first_prompts[run] = prompt
            elif command := " ".join(_COMMAND.findall(" ".join(texts))).strip():
                self._commands[run] = command[:_TITLE_CHARACTERS]

    def finish(self) -> Iterator[Found]:
        for call in self.calls:
            call.project, call.project_parents = self.project, self._project_parents
            call.first_prompt = self._first_prompts.get(call.run)
            call.conversation = call.conversation or call.run
            yield call
