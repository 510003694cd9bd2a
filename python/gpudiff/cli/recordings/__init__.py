"""`gpudiff compare DIR1 DIR2`. gpudiff_common.recordings reads and writes the format."""
