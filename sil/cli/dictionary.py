"""`aerobrake dictionary`."""

from typing import Annotated

import typer


def dictionary(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown instead.")] = False,
) -> None:
    """Print the link's packets as an XTCE 1.2 dictionary."""
    from sil.handoff.dictionary import page, xtce

    print(page.markdown() if markdown else xtce.xtce(), end="")
