"""The `outlierlab` command."""

import sys

import typer

from outlierlab.app.commands import backup, convert, demo, key, scan, score, serve, validate
from outlierlab.app.errors import ConflictError, NotFoundError
from outlierlab.models.errors import InputError

app = typer.Typer(
    help="Screens metabolomics batches against a reference cohort of normal samples.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    serve.serve,
    serve.worker,
    demo.demo,
    score.score,
    convert.convert,
    validate.validate,
    scan.scan,
    backup.backup,
):
    app.command()(command)
app.add_typer(key.app, name="key")


def cli() -> None:
    try:
        app()
    except (InputError, NotFoundError, ConflictError) as error:
        sys.exit(f"Error: {error}")
