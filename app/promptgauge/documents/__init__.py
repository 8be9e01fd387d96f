"""Text from files, and what each file costs on each model."""

from promptgauge.documents.corpus import Corpus
from promptgauge.documents.costs import Estimate, estimate
from promptgauge.documents.files import File, find_files
from promptgauge.documents.quoting import Plan
from promptgauge.documents.reading import read_document
from promptgauge.documents.tasks import Task, presets

__all__ = ["Corpus", "Estimate", "File", "Plan", "Task", "estimate", "find_files", "presets", "read_document"]
