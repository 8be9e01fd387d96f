"""What a chat or an agent will cost before it has any traffic, by growing a sample turn by turn."""

from promptgauge.planning.conversations import Conversation, Shape, price_conversation
from promptgauge.planning.plans import ModelPlan, Plan, Volume, plan
from promptgauge.planning.samples import Sample, read_sample
from promptgauge.planning.templates import TEMPLATES, Template

__all__ = [
    "TEMPLATES",
    "Conversation",
    "ModelPlan",
    "Plan",
    "Sample",
    "Shape",
    "Template",
    "Volume",
    "plan",
    "price_conversation",
    "read_sample",
]
