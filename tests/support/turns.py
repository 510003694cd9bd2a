"""Keeps the other test processes away from a test that is marked `alone`."""

import contextlib
import fcntl


@contextlib.contextmanager
def turn(folder, alone):
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "queue.lock", "w") as queue, open(folder / "running.lock", "w") as running:
        # A test that waits to be alone holds the queue, or new tests could keep it waiting for ever.
        fcntl.flock(queue, fcntl.LOCK_EX)
        fcntl.flock(running, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        fcntl.flock(queue, fcntl.LOCK_UN)
        try:
            yield
        finally:
            # Closing would not do: a child of fork may still have the file.
            fcntl.flock(running, fcntl.LOCK_UN)
