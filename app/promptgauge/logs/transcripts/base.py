"""What the readers of transcripts share."""

from collections.abc import Callable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from promptgauge.apis.requests.fields import dicts_in
from promptgauge.core.exchange import Exchange
from promptgauge.core.request import Json
from promptgauge.logs.base import Found, LogFormat
from promptgauge.logs.checks import account_for

_TITLE_CHARACTERS = 300
# How agents begin the context that they send in the user's name.
ADDED_TEXT = ("<", "# AGENTS.md", "Caveat:", "[Request interrupted", "This is the Qwen Code", "This is the Gemini CLI")


class Transcript(LogFormat):
    """Holds a file's calls until its end, since a later line may repeat, complete or disown one."""

    IS_TRANSCRIPT = True

    def __init__(self, all_records: Callable[[], Iterator[Json]], path: Path | None = None) -> None:
        super().__init__(all_records, path)
        self.calls: list[Exchange] = []
        self.project: str | None = None
        self._first_prompts: dict[str | None, str] = {}  # by run
        self.start()

    def start(self) -> None:
        """Set up the reader's own state."""

    def hold(self, call: Exchange, record: Json) -> Exchange:
        """Keep a call, with a note of any figure in its record that was not read."""
        account_for(call, record, self.NOT_USAGE)
        call.is_partial = True
        self.calls.append(call)
        return call

    def works_in(self, folder: Any) -> None:
        """Name the project after the first working folder that the file gives."""
        if self.project is None and isinstance(folder, str) and folder:
            self.project = PureWindowsPath(folder).name or folder  # which takes either kind of slash

    def asked(self, run: str | None, content: Any) -> None:
        """Note a user's message, as text or as blocks, in case it is the run's first prompt."""
        if run not in self._first_prompts:
            texts = [content] if isinstance(content, str) else [block.get("text") for block in dicts_in(content)]
            typed = [text.strip() for text in texts if isinstance(text, str)]
            if prompt := next((text for text in typed if text and not text.startswith(ADDED_TEXT)), None):
                self._first_prompts[run] = prompt[:_TITLE_CHARACTERS]

    def finish(self) -> Iterator[Found]:
        for call in self.calls:
            call.project, call.first_prompt = self.project, self._first_prompts.get(call.run)
            call.conversation = call.conversation or call.run
            yield call
