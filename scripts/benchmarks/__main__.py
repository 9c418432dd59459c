import typer

from scripts.benchmarks import bulk, latency, pages, scale

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (latency.latency, scale.scale, bulk.bulk, pages.pages):
    cli.command()(command)
cli()
