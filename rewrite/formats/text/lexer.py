"""The words of the text form."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from rewrite.errors import FormatError

WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
LABEL = re.compile(r"[\w.]+")

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_TOKEN = re.compile(
    rf"""(?:\s|\#[^\r\n]*)*+(?:
        (?P<sign>[@!]\{{|[()\[\]{{}}<>,=:^!])
      | (?P<value>%(?:{LABEL.pattern}|{_STRING}))
      | (?P<number>-?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?:inf|nan)\b))
      | (?P<word>{WORD.pattern})
      | (?P<string>{_STRING})
      | (?P<end>\Z)
      | (?P<stray>.)
    )""",
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str
    text: str
    offset: int

    def __str__(self) -> str:
        return "the end of the text" if self.kind == "end" else repr(self.text[:40])


class TextError(FormatError):
    """A fault at an offset, which `parse` turns into a line and a column."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.offset = offset


def tokens(text: str) -> Iterator[Token]:
    """Yield tokens only when asked, so that a newer header is seen before any newer syntax."""
    offset = int(text.startswith("\ufeff"))
    while match := _TOKEN.match(text, offset):
        kind, offset = str(match.lastgroup), match.end()
        token = Token(kind, match[kind], match.start(kind))
        if kind == "stray":
            hint = ': a string stands between two " on one line' if token.text in "\"'" else ""
            raise TextError(f"unexpected {token}{hint}", token.offset)
        yield token


def quote(text: str) -> str:
    """A JSON string in which all that a terminal would act on, or hide, is escaped."""
    quoted = json.dumps(text, ensure_ascii=False)
    if quoted.isprintable():
        return quoted
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in quoted)


def unquote(quoted: str, offset: int) -> str:
    try:
        return str(json.loads(quoted))
    except json.JSONDecodeError as error:
        raise TextError(f"in this string: {error.msg.lower()}", offset + error.pos) from None
