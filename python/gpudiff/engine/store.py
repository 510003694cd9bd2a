"""The engine's job at a recorded hit: stores the array under the hash of its contents."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress

from gpudiff import formats
from gpudiff.engine.reading import pieces
from gpudiff.engine.session import Session
from gpudiff.engine.sources import Sources
from gpudiff.formats import npy_header
from gpudiff_common.errors import Error
from gpudiff_common.protocol.jobs import RecordArray, RecordedArray


def record(request: RecordArray, session: Session | None = None) -> RecordedArray:
    with Sources(request.options, session) as sources:
        contents = sources.contents(request.operands[0], request.options)
        copy = contents.describe_copy()
        dtype, shape, struct = copy.dtype or "uint8", copy.shape or (), None
        if copy.fields:
            shape += (copy.struct_size,)
            struct = copy.replace(address=len(npy_header.encode(dtype, shape)))
        chunks = pieces(contents.storage_reader)
        sources.callback(chunks.close)
        array = _store(request.folder, dtype, shape, chunks)
    warnings = tuple(" ".join(warning.split()) for warning in (*request.warnings, *sources.warnings))
    return RecordedArray(array=array, dtype=dtype, shape=shape, struct=struct, warnings=warnings)


def _store(folder: str, dtype: str, shape: tuple[int, ...], chunks: Iterator[memoryview]) -> str:
    """Hashes while it writes, so that the program's memory is read once."""
    digest = hashlib.sha256(npy_header.encode(dtype, shape))

    def hashed() -> Iterator[memoryview]:
        for chunk in chunks:
            digest.update(chunk)
            yield chunk

    draft = os.path.join(folder, f".draft-{os.urandom(8).hex()}.npy")
    try:
        formats.write(draft, [formats.Item("", dtype, shape, hashed())], force=False)
        name = f"{digest.hexdigest()}.npy"
        if not os.path.exists(os.path.join(folder, name)):
            os.rename(draft, os.path.join(folder, name))
    except OSError as error:
        raise Error(f"cannot add to {folder}: {error.strerror}. The earlier hits are intact.") from None
    except Error as error:
        raise Error(str(error).replace(draft, f"into {folder}")) from None
    finally:
        with suppress(OSError):
            os.unlink(draft)
    return name
