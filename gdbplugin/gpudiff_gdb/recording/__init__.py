"""Recorded runs, as docs/recordings.md describes them. Free of gdb, so that `gpudiff compare` shares it."""

FORMAT = "gpudiff-recording"
VERSION = 1

MANIFEST = "manifest.json"
HITS = "hits.jsonl"
ARRAYS = "arrays"
