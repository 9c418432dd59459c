"""The entry point, which turns expected failures into one sentence."""

import logging
import signal
import sys

import typer
from pydantic import ValidationError

from app.cli import evaluate, operate
from app.errors import LintelError

cli = typer.Typer(
    help="Recognise people at doors from a photo of their palm or their eyes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    operate.serve,
    evaluate.evaluate,
    operate.models,
    operate.reembed,
    operate.new_admin_key,
):
    cli.command()(command)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("app").setLevel(logging.INFO)
    for number in (signal.SIGTERM, signal.SIGHUP):  # unwind, so that the embedded Postgres stops
        signal.signal(number, lambda *_: sys.exit(0))
    try:
        cli()
    except (LintelError, OSError) as error:
        sys.exit(f"lintel: {error}")
    except ValidationError as error:
        if error.title != "Settings":
            raise
        fault = error.errors()[0]
        sys.exit(f"lintel: LINTEL_{str(fault['loc'][0]).upper()}: {fault['msg']}.")
