"""`aerobrake dictionary`."""

from typing import Annotated

import typer


def dictionary(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print tables instead.")] = False,
) -> None:
    """Print the link's packets as an XTCE 1.2 dictionary."""
    from sil.bench import dictionary

    print(dictionary.markdown() if markdown else dictionary.xtce(), end="")
