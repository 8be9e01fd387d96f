"""Tokens times price is cost: the three side by side, a row for each model."""

from collections.abc import Callable, Sequence

from plotly.subplots import make_subplots

from promptgauge.catalog.user_models import LOADABLE
from promptgauge.core.display import number, usd
from promptgauge.tokenizers import wording
from promptgauge.tokenizers.tally import TextCount, ranked
from promptgauge.ui import charts

_NAME_WIDTH = 18  # characters: more would leave the panels no room on a narrow screen


def tokens_and_cost(tallies: Sequence[TextCount]) -> None:
    """Draw the tokenizers that are ranked, if there are any."""
    if not (tallies := ranked(tallies)):
        return
    charges = {charge.model: charge for each in tallies for charge in each.charges()}
    rows = [(model.name, each) for each in tallies for model in each.tokenizer.models]
    rows.sort(key=lambda row: (row[0] not in charges, charges[row[0]].usd if row[0] in charges else row[1].tokens))
    priced = [charges[name] for name, _ in rows if name in charges]
    panels: list[tuple[str, Sequence[float], Callable[[float], str], str]] = [
        ("Tokens<br>in the text", [each.tokens for _, each in rows], number, charts.COMPONENT_COLOURS["history"]),
        ("× price<br>a million", [charge.per_million for charge in priced], usd, charts.NEUTRAL_COLOUR),
        ("= cost<br>to read", [charge.usd for charge in priced], usd, charts.ACCENT_COLOUR),
    ]
    panels = [panel for panel in panels if panel[1]]
    figure = make_subplots(cols=len(panels), shared_yaxes=True, horizontal_spacing=0.03)
    for column, (title, values, show, colour) in enumerate(panels, 1):
        labels = [show(value) for value in values]
        if show is number:
            labels = [("" if each.tokenizer.has_boundaries else "≈ ") + number(each.tokens) for _, each in rows]
        bars = {"x": values, "y": list(range(len(values))), "orientation": "h", "width": 0.55, "marker_color": colour}
        figure.add_bar(**bars, text=labels, textposition="outside", cliponaxis=False, row=1, col=column)
        figure.update_xaxes(range=[0, max(values) * 1.9 or 1], visible=False, row=1, col=column)
        above = {"x": 0, "y": 1, "xref": "x domain", "yref": "y domain", "xanchor": "left", "yanchor": "bottom"}
        figure.add_annotation(**above, text=f"<b>{title}</b>", align="left", showarrow=False, row=1, col=column)
    names = [_row_name(name, each) for name, each in rows]
    figure.update_traces(textfont_size=13, constraintext="none")
    figure.update_yaxes(
        tickvals=list(range(len(rows))),
        ticktext=names,
        tickfont_size=12,
        range=[len(rows) - 0.5, -0.5],
        showgrid=False,
        zeroline=False,
    )
    figure.update_layout(showlegend=False, hovermode=False, margin={"r": 30, "t": 42})
    charts.show(figure, alt=wording.headline(tallies), height=60 + 56 * len(rows))


def _row_name(model: str, each: TextCount) -> str:
    above, beneath = model, each.tokenizer.name
    if model.startswith(LOADABLE):
        beneath, _, above = each.tokenizer.name.rpartition("/")
    return f"<b>{charts.label(above, _NAME_WIDTH)}</b><br>{charts.label(beneath, _NAME_WIDTH)}"
