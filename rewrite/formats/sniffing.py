"""Recognising the files that people have in place of a program or its weights."""

from pathlib import Path

from rewrite.errors import FormatError

RE_EXPORT = (
    "export the model again with Paddle 3 (paddle.jit.save, or PaddleOCR 3's export_model.py), "
    "which writes a .json and a .pdiparams"
)

_LEGACY_MARK = b"\x08\x00\x10" + b"\xff" * 9 + b"\x01"


def starts_as_legacy(path: Path) -> bool:
    """Whether the file begins with the top block of a legacy program."""
    with path.open("rb") as file:
        head = file.read(24)
    return head.startswith(b"\x0a") and _LEGACY_MARK in head


def refuse_other_kind(path: Path) -> None:
    if not path.is_file():
        raise FormatError("it is not a regular file")
    if (problem := sniff(path)) is not None:
        raise FormatError(problem)


def sniff(path: Path) -> str | None:
    """Say what the file is and what to do about it, if its first bytes give it away."""
    with path.open("rb") as file:
        head = file.read(256)
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if text.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer, not the file itself; run `git lfs pull`"
    if text.startswith((b"<!doctype", b"<html", b"<?xml", b"<head", b"<!--", b"<body")):
        return "it is an HTML page, not the file itself; download it again from its raw link"
    if path.suffix.lower() in (".json", ".pdiparams") and starts_as_legacy(path):
        return "it is a legacy program under another name; end its name in .pdmodel"
    if head[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"):
        return f"it is a pickle, such as a .pdparams, with weights but no program; {RE_EXPORT}"
    if head.startswith((b"PK\x03\x04", b"\x1f\x8b")) or path.suffix == ".tar":
        return "it is an archive; unpack it first"
    return None
