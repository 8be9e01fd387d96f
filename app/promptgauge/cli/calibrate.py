"""`promptgauge calibrate`: correct local counts with the provider's."""

from pathlib import Path
from typing import Annotated

import typer

from promptgauge import calibration
from promptgauge.calibration import CorrectionFit
from promptgauge.calibration.samples import PER_MINUTE, REQUESTS
from promptgauge.catalog import resolve
from promptgauge.cli.options import AsJson
from promptgauge.cli.output import print_json, progress, say
from promptgauge.cli.report import print_reports
from promptgauge.cli.usage_filters import Customers, Features, Models, Since, Until
from promptgauge.core import paths
from promptgauge.core.display import plural
from promptgauge.core.errors import InputError
from promptgauge.documents import find_files
from promptgauge.store.filters import Filters

app = typer.Typer()


@app.command()
def calibrate(
    documents: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders to send excerpts of, in place of using the log.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Save the corrections that help.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Delete the saved corrections, or those of -m.")] = False,
    model: Models = None,
    since: Since = None,
    until: Until = None,
    feature: Features = None,
    customer: Customers = None,
    address: Annotated[str | None, typer.Option(metavar="URL", help="Of the count endpoint, for documents.")] = None,
    per_minute: Annotated[int, typer.Option(min=1, metavar="N", help="The most requests to send.")] = PER_MINUTE,
    as_json: AsJson = False,
) -> None:
    """Fit corrections to local counts, from the usage log or from sample documents.

    Example: promptgauge calibrate --since 2026-03-01 --apply

    Example: promptgauge calibrate contracts/ -m claude-sonnet-4-5 --apply (needs the provider's key)
    """
    if remove:
        calibration.remove(models=model or None)
        say(f"Removed the correction of {', '.join(model)}." if model else "No calibration is applied now.")
        return
    if documents:
        fits = _from_documents(documents, model or [], address, per_minute)
    else:
        filters = Filters(since=since, until=until, model=model, feature=feature, customer=customer)
        fits = calibration.fit_log(paths.home(), filters)
    if apply:
        calibration.apply_fits(fits)
    if as_json:
        print_json([fit.to_dict() for fit in fits])
    else:
        print_reports(calibration.fits_report(fits))
    for row in calibration.applied():
        say(f"{row['model']}: the calibration of {row['fitted_on']} is {row['status']}.")
    for name in calibration.outgrown(fits):
        say(f"{name} keeps its correction, though these requests need none. To delete it: --remove -m {name}")
    helped = sum(bool(fit.correction) for fit in fits)
    if helped and not apply:
        say(f"Run again with --apply to save {plural(helped, 'correction')}.")


def _from_documents(
    documents: list[Path], names: list[str], address: str | None, per_minute: int
) -> list[CorrectionFit]:
    from promptgauge.clients import counter_for

    if len(names) != 1:
        raise InputError("Name the one model to calibrate on these documents, as in -m claude-sonnet-4-5.")
    model, files = resolve(names[0]), find_files(documents)
    counter = counter_for(model, address=address)
    with progress(f"Asking the provider about {REQUESTS} excerpts") as advance:
        fit, notices = calibration.fit_samples(files, model, counter, per_minute=per_minute, progress=advance)
    for notice in notices:
        say(notice)
    return [fit]
