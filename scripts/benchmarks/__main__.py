import typer

from scripts.benchmarks import bulk, features, latency, pages, scale

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (latency.latency, features.features, scale.scale, bulk.bulk, pages.pages):
    cli.command()(command)
cli()
