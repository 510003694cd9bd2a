"""The `gpudiff` command."""

from gpudiff.cli.commands import main

__all__ = ["main"]
