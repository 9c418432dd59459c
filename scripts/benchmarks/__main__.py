import typer

from scripts.benchmarks import attempts, bulk, features, latency, pages, scale

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
commands = latency.latency, attempts.attempts, features.features, scale.scale, bulk.bulk
for command in (*commands, pages.pages):
    cli.command()(command)
cli()
