"""`promptgauge fit`."""

import json
from typing import Annotated, Any

import typer

from promptgauge.cli.options import InputLimit, Limit, MaxOutput, PlainText, RequestFile, read_request_file
from promptgauge.cli.output import OVER, say
from promptgauge.core.display import percent
from promptgauge.counting import count, model_for
from promptgauge.counting.rejected import rejection_of
from promptgauge.diagnosis import fit_limits_from, rate_limits_from
from promptgauge.fitting import FixedCostError, fit, margin_after
from promptgauge.fitting.calibrated import counting_with
from promptgauge.fitting.fitter import HISTORY_SHARE, MARGIN
from promptgauge.fitting.planning import Order
from promptgauge.inputs.rejections import read_rejection

app = typer.Typer()

_LISTED = 20


@app.command()
def fit_request(
    file: RequestFile,
    model: Annotated[str | None, typer.Option("--model", "-m", help="Defaults to the request's own.")] = None,
    limit: Limit = None,
    input_limit: InputLimit = None,
    max_output: MaxOutput = None,
    error: Annotated[str, typer.Option(metavar="TEXT", help="The provider's error, to take the limits from.")] = "",
    margin: Annotated[float, typer.Option(min=0, max=1, help="The share of the room to leave free.")] = MARGIN,
    history_share: Annotated[
        float, typer.Option(min=0, max=1, help="History's share of what the fixed parts leave.")
    ] = HISTORY_SHARE,
    order: Annotated[Order, typer.Option(help="Keep the first or last passages, or shorten all evenly.")] = "first",
    strict: Annotated[bool, typer.Option("--strict", help="Refuse where there would be no guarantee.")] = False,
    step: Annotated[
        float | None, typer.Option(min=0, max=1, help="Cut in steps of this share of the room, to keep the cache.")
    ] = None,
    keep_results: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Replace all but the last N tool results with a stub first.")
    ] = None,
    calibration: Annotated[bool, typer.Option(help="Apply the saved calibration where it raises the count.")] = True,
    plain_text: PlainText = False,
) -> None:
    """Trim a request until it fits, and print it in the same format.

    What was dropped goes to standard error. Exits with 1 if the parts that are never cut don't fit.

    \b
    promptgauge fit request.json --limit 8192 --max-output 1024 > fitted.json
    promptgauge fit request.json --error "prompt is too long: 8247 tokens > 8192 maximum"
    promptgauge fit agent.json --step 0.25 --keep-results 5
    """
    request = read_request_file(file, plain_text=plain_text)
    chosen, rejection = model_for(request, model), read_rejection(error)
    if rejection:
        request.error = ""  # this one takes the place of any in the record
    elif (recorded := rejection_of(request, chosen)) and recorded.kind == "rate":  # `fit` applies the other kinds
        rejection = recorded
    from_error = fit_limits_from(rejection, chosen)
    if rejection and rejection.kind == "rate":
        from_error = rate_limits_from(rejection, count(request, chosen, max_output=max_output))
        if from_error:
            say(f"The request is above the rate limit of {rejection.limit:,} tokens, so it is fitted to that.")
    if error and not from_error:
        say("Warning: The error gives no limit of the model, so the model's own are used.")
    given = {"limit": limit, "input_limit": input_limit, "max_output": max_output}
    options: dict[str, Any] = {name: from_error.get(name) if value is None else value for name, value in given.items()}
    options["calibration"] = None if calibration else False
    if (
        rejection
        and (widened := margin_after(rejection, counting_with(model=chosen, **options)(request), margin)) > margin
    ):
        margin = widened
        say(f"The error's count is above ours, so the margin is widened to {percent(margin)}.")
    options |= {"output_limit": from_error.get("output_limit"), "margin": margin, "history_share": history_share}
    try:
        fitted = fit(request, chosen, order=order, strict=strict, step=step, keep_results=keep_results, **options)
    except FixedCostError as fault:
        say(f"Error: {fault}")
        raise typer.Exit(OVER) from None
    print(json.dumps(fitted.request, indent=2))
    say(fitted.summary)
    for each in fitted.dropped[:_LISTED]:
        say(f"  {each.action:<7} {each.tokens:>9,}  {each.label} ({each.path})")
    if len(fitted.dropped) > _LISTED:
        say(f"  and {len(fitted.dropped) - _LISTED:,} more")
    for warning in fitted.warnings:
        say(f"Warning: {warning}")
