"""`gpu-reference`"""

from __future__ import annotations

import os

from gpudiff_common.errors import Error
from gpudiff_common.protocol.peers import ListNames, PublishedArray
from gpudiff_common.syntax import usages
from gpudiff_common.syntax.words import split_at, unquote

from .. import references, terminal


def _row(name: str, array: PublishedArray | None) -> tuple[str, str]:
    label = "ref:" + (name if name.isprintable() else ascii(name))
    if array is None:
        return f"{label}(...)", "function"
    place = "device" if array.on_device else "host"
    return label, f"{array.dtype or 'struct'} {array.shape}, {place}"


def run(line: str) -> None:
    words, options = usages.REFERENCE.parse(list(filter(None, split_at(line, str.isspace))), int)
    words = [unquote(word) for word in words]
    if "--python" in words[1:-1]:
        # Ours, also after the file. A script's own --python can be written --python=X.
        at = words.index("--python", 1)
        options["python"] = words[at + 1]
        del words[at : at + 2]
    if options.get("connect") and words:
        raise Error("give either a script to start, or --connect.")
    if options.get("connect"):
        references.connect(options["connect"])
    elif words:
        references.start(os.path.expanduser(words[0]), words[1:], options.get("python"))
    rows = [_row(name, array) for name, array in references.ask(ListNames()).names.items()]
    width = max((len(label) for label, _ in rows), default=0)
    for label, what in rows:
        terminal.write(f"{label:<{width}}  {what}\n")
    if not rows:
        terminal.write("The reference publishes nothing. Define arrays or functions at its top level.\n")
