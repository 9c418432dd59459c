"""The entry point, which turns expected failures into one sentence."""

import logging
import signal
import sys
from collections.abc import Callable

import typer

from app.cli import (
    access,
    calibrate,
    evaluate,
    importing,
    operate,
    people,
    recognise,
    records,
    serve,
)
from app.errors import LintelError

SHELL, REMOTE = "On the server's machine", "Through a server, with LINTEL_URL and LINTEL_KEY"

cli = typer.Typer(
    help="Recognise people at doors from a photo of their palm or their eyes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
COMMANDS: dict[str | None, list[Callable[..., None]]] = {
    None: [serve.serve, serve.demo, evaluate.evaluate],
    REMOTE: [recognise.enrol, recognise.identify, recognise.verify, records.events, records.site],
    SHELL: [
        *(calibrate.calibrate, operate.reembed, operate.backup, operate.restore),
        *(operate.doctor, operate.models, operate.new_admin_key),
    ],
}
for panel, commands in COMMANDS.items():
    for command in commands:
        cli.command(rich_help_panel=panel)(command)
cli.command("import", rich_help_panel=SHELL)(importing.import_people)
access.keys.command()(operate.rotate)
cli.add_typer(operate.audit, name="audit", rich_help_panel=SHELL)
for name, group in {
    "people": people.people,
    "doors": access.doors,
    "groups": access.groups,
    "keys": access.keys,
    "webhooks": records.webhooks,
}.items():
    cli.add_typer(group, name=name, rich_help_panel=REMOTE)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    # Exit through SystemExit, so that cleanup code stops the embedded Postgres.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(
            number, lambda number, _: sys.exit(0 if sys.argv[1] == "serve" else 128 + number)
        )
    try:
        cli()
    except (LintelError, OSError) as error:
        sys.exit(f"lintel: {error}")
    except Exception as error:
        if message := _error_message(error):
            sys.exit(f"lintel: {message}")
        raise


def _error_message(error: Exception) -> str | None:
    """Return a message for a settings or database error, or None for any other error.

    The imports are slow, so they happen only after a command has failed.
    """
    from pydantic import ValidationError

    from app.store.database import FAULTS

    if isinstance(error, ValidationError) and error.title == "Settings":
        fault = error.errors()[0]
        return f"LINTEL_{str(fault['loc'][0]).upper()}: {fault['msg']}."
    if isinstance(error, FAULTS):
        return f"The database failed: {str(getattr(error, 'orig', error)).splitlines()[0]}"
    return None
