"""Formats that gpudiff does not read. Their bytes would pass for raw numbers, so they are known by name."""

from typing import NamedTuple

_CONVERT = "save its numbers as .npy"


class Unread(NamedTuple):
    name: str
    # A regular expression for the first bytes, long enough that numbers do not match it by chance.
    magic: bytes
    advice: str = _CONVERT


UNREAD = (
    Unread("a classic NetCDF file", rb"CDF[\x01\x02\x05]", "convert it with: nccopy -k nc4 IN OUT.nc"),
    Unread("an HDF4 file", rb"\x0e\x03\x13\x01", "convert it with h4toh5"),
    Unread("a Python pickle", rb"\x80[\x04\x05]\x95.{5}\0{3}|\x80[\x02\x03](c[a-z_.]{4,}\n|[\]}]q\0)"),
    Unread("a ggml file from before GGUF", rb"lmgg|fmgg|tjgg", "convert it to GGUF"),
    Unread("a Parquet file", rb"PAR1"),
    Unread("an Arrow file", rb"ARROW1"),
    Unread("a FITS file", rb"SIMPLE  = "),
    Unread("a DICOM file", rb".{128}DICM"),
    Unread("a TensorFlow Lite model", rb".{4}TFL3"),
    Unread("an SQLite database", rb"SQLite format 3\0"),
    Unread("a PNG image", rb"\x89PNG\r\n\x1a\n"),
    Unread("a JPEG image", rb"\xff\xd8\xff(.{3}(JFIF|Exif|Adob)|\xdb\0[\x43\x84])"),
    Unread("a TIFF image", rb"II\*\0(?!..\*\0)|MM\0\*(?!..\0\*)"),
    Unread("an OpenEXR image", rb"v/1\x01\x02"),
    Unread("a WAV file", rb"RIFF.{4}WAVE"),
    Unread("a program or a library", rb"\x7fELF[\x01\x02][\x01\x02]\x01", "name the file of numbers instead"),
    Unread("compressed with gzip", rb"\x1f\x8b\x08[\0\x08].{4}[\0\x02\x04]", "unpack it with gunzip"),
    Unread("compressed with bzip2", rb"BZh[1-9]1AY&SY", "unpack it with bunzip2"),
    Unread("compressed with xz", rb"\xfd7zXZ\0", "unpack it with unxz"),
    Unread("compressed with zstd", rb"\x28\xb5\x2f\xfd", "unpack it with unzstd"),
    Unread("a 7-Zip archive", rb"7z\xbc\xaf\x27\x1c", "unpack it first"),
    Unread("a tar archive", rb".{257}ustar[\0 ]", "unpack it first"),
)
