"""Wording that several formats share, and the escaping of text that came from a file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gpudiff_common.errors import Error

_LISTED_KEYS = 50


def printable(text: str) -> str:
    """Escapes what a terminal would act on."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def shorten(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else text[:limit] + "..."


def quote(text: str, limit: int = 60) -> str:
    return f"'{printable(shorten(text, limit))}'"


@contextmanager
def about(prefix: str) -> Iterator[None]:
    """Turns faults of the input or the file system into one Error that starts with `prefix`."""
    try:
        yield
    except Error as error:
        raise Error(printable(f"{prefix}: {error}")) from error
    except OSError as error:
        raise Error(printable(f"{prefix}: {error.strerror or error}")) from error


def cut_short(needed: int, present: int) -> Error:
    return Error(
        f"the file is cut short: its header promises {needed:,} bytes and {max(present, 0):,} follow; "
        "write or copy it again"
    )


def damaged(kind: str, cause: object) -> Error:
    return Error(f"not a valid {kind} file ({shorten(str(cause))}); write or copy it again")


def choose_key(keys: Sequence[str], key: str | None) -> str:
    """The key that the user means, or an Error that lists the choices."""
    if not keys:
        raise Error("the file holds no arrays")
    if key is None and len(keys) == 1:
        return keys[0]
    if key is not None and key in keys:
        if keys.count(key) > 1:
            raise Error(f"several arrays have the key {quote(key)}; save them under different names")
        return key
    listed = ", ".join(quote(name, 200) for name in keys[:_LISTED_KEYS])
    if len(keys) > _LISTED_KEYS:
        listed += f" and {len(keys) - _LISTED_KEYS:,} more"
    if key is None:
        raise Error(f"the file holds {len(keys):,} arrays; add :KEY to the path, with one of {listed}")
    from difflib import get_close_matches

    close = get_close_matches(key, keys, 1)
    hint = f" (did you mean {quote(close[0], 200)}?)" if close else ""
    raise Error(f"no key {quote(key, 200)}{hint}; the keys are {listed}")


def refuse_key(key: str | None) -> None:
    if key is not None:
        raise Error(f"the file holds one array and no keys; leave out {quote(':' + key)}")
