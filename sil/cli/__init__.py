"""The `aerobrake` command. Each command's module imports its heavy libraries only when it runs."""

import sys

import typer

from flightsw.errors import InputError
from sil.cli import (
    dictionary,
    export,
    import_model,
    latency,
    propagate,
    reconstruct,
    replay,
    report,
    run,
    scenarios,
    study,
    train,
    verify,
)

app = typer.Typer(
    help="Autonomous Mars aerobraking: fly campaigns, train policies, hand them to a flight team.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run.run)
app.command()(report.report)
app.command()(replay.replay)
app.command()(propagate.propagate)
app.command()(reconstruct.reconstruct)
app.command()(scenarios.scenarios)
app.command()(train.train)
app.command()(study.study)
app.command("import")(import_model.import_model)
app.command()(latency.latency)
app.command()(export.export)
app.command()(verify.verify)
app.command()(dictionary.dictionary)


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app(prog_name="aerobrake")
    except InputError as error:
        print(f"aerobrake: {error}", file=sys.stderr)
        sys.exit(2)
