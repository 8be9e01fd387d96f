"""`promptgauge models`"""

from typing import Annotated

import typer

from promptgauge.catalog import known_models, price_updates, prices, user_models
from promptgauge.cli.options import AsJson
from promptgauge.cli.output import print_json, print_table, say
from promptgauge.core import display
from promptgauge.core.response import Usage
from promptgauge.vocab.attaching import attach_tokenizer

_NAMED = 5

app = typer.Typer(help="List the known models, update their prices, or attach a real tokenizer to estimated ones.")


@app.callback(invoke_without_command=True)
def list_models(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        return
    rows = []
    for model in known_models(only_chat=False):
        # A thousand tokens, since a million would be priced at a long-context rate.
        costs = [prices.cost(model, usage) for usage in (Usage(input_tokens=1000), Usage(output_tokens=1000))]
        rates = [cost.usd * 1000 if cost else None for cost in costs]
        limits = {name: getattr(model, name) for name in user_models.LIMITS}
        facts = {"model": model.name, "maker": model.maker, "vocabulary": model.vocabulary, **limits}
        rows.append({**facts, "input_usd_per_million": rates[0], "output_usd_per_million": rates[1]})
    if as_json:
        print_json(rows)
        return
    header = ["Model", "Maker", "Vocabulary", "Window", "Input cap", "Output cap", "Input/1M", "Output/1M"]
    cells = [list(row.values()) for row in rows]
    lines = [[*row[:3], *(f"{n:,}" if n else "-" for n in row[3:6]), *map(display.usd, row[6:])] for row in cells]
    print_table(header, lines, text_columns=3)
    say(f"A dash is a limit that the model lacks or that is not known. Your own models go in {user_models.path()}")


@app.command()
def update(
    url: Annotated[
        str | None, typer.Option(help="A mirror of the list, in place of genai-prices' own address.")
    ] = None,
) -> None:
    """Download genai-prices' current list, and price with it from now on.

    \b
    promptgauge models update
    """
    found = price_updates.update(url)
    say(f"Saved the prices of {display.plural(found.models, 'model')} in {found.path}")
    for title, names in (("New", found.added), ("Changed", found.changed)):
        if names:
            more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
            say(f"{title}: {', '.join(names[:_NAMED])}{more}.")
    if found.added or found.changed:
        say("The usage log is priced again when it is next opened. On ClickHouse, run `promptgauge usage reprice`.")
    else:
        say("No price has changed.")


@app.command()
def attach(
    vocabulary: Annotated[str, typer.Argument(help="An estimated vocabulary, such as gemma or deepseek.")],
    tokenizer: Annotated[str, typer.Argument(help="A Hub id, a folder or a tokenizer.json.")],
) -> None:
    """Count with a real tokenizer wherever this vocabulary is estimated.

    \b
    promptgauge models attach gemma google/gemma-3-1b-it
    """
    models = attach_tokenizer(vocabulary, tokenizer)
    say(f"{display.plural(len(models), 'model')} now use it, such as {models[0]}. Saved in {user_models.path()}")
