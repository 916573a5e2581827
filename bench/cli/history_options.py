"""The options of the commands that read history."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli.options import number_in

Threshold = Annotated[
    float, typer.Option(metavar="PERCENT", parser=number_in("%"), help="The smallest change that counts.")
]
Series = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The history to read: `default`, or else the latest run's, if left out."
    ),
]
Accepted = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The list of accepted changes; bench-accepted.yaml if left out."),
]
