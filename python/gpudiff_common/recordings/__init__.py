"""Recorded runs, as docs/recordings.md describes them."""

FORMAT = "gpudiff-recording"
VERSION = 1

MANIFEST = "manifest.json"
HITS = "hits.jsonl"
ARRAYS = "arrays"
