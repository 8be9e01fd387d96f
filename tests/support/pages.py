"""Using the dashboard in this process, without a browser, by the labels that a user sees."""

import json

from streamlit.runtime.media_file_manager import MediaFileManager
from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.element_tree import Widget

from promptgauge.core.paths import ROOT

_TEXTS = {"title", "subheader", "markdown", "caption", "text", "code", "html", "error", "warning", "info", "success"}


def plain(markdown):
    """Undo `escape`."""
    return markdown.replace("\\", "").replace("\u2060", "")


class Tab:
    """One browser tab. Each action runs the page, and fails if the page raised."""

    def __init__(self, page="request"):
        self.app = AppTest.from_file(ROOT / "app" / "promptgauge" / "ui" / "main.py", default_timeout=120)
        self.go(page)

    def go(self, page):
        self.app.switch_page(str(ROOT / "pages" / f"{page}.py"))
        return self.run()

    def run(self):
        self._downloads = {}
        add_deferred = MediaFileManager.add_deferred

        def note(manager, content, *args, **keywords):
            file_id = add_deferred(manager, content, *args, **keywords)
            self._downloads[file_id] = content
            return file_id

        MediaFileManager.add_deferred = note
        try:
            self.app.run()
        finally:
            MediaFileManager.add_deferred = add_deferred
        assert [error.value for error in self.app.exception] == []
        return self

    def labelled(self, label):
        return [node for node in self.app.main if isinstance(node, Widget) and plain(node.label) == label]

    def __getitem__(self, label):
        found = self.labelled(label)
        assert found, f"Nothing is labelled {label!r}. The page says: {self.text}"
        return found[0]

    def set(self, label, value):
        self[label].set_value(value)
        return self.run()

    def click(self, label):
        return self.set(label, True)

    def upload(self, label, files):
        """Upload files, given as a mapping or as pairs of a name and a content."""
        pairs = files.items() if isinstance(files, dict) else files
        return self.set(label, [(name, data.encode() if isinstance(data, str) else data, "") for name, data in pairs])

    def open_tab(self, key, title):
        self.app.session_state[key] = title
        return self.run()

    def download(self, label):
        return self._downloads[self[label].proto.deferred_file_id]()

    @property
    def text(self):
        return "\n".join(plain(node.value) for node in self.app.main if node.type in _TEXTS)

    @property
    def headline(self):
        return plain(self.app.subheader[0].value)

    @property
    def charts(self):
        return [json.loads(chart.proto.spec) for chart in self.app.get("plotly_chart")]
