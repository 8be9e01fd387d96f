"""The text of an e-mail as its reader sees it, with that of its attachments. A saved web page (.mht) is one too."""

import re
from collections.abc import Callable, Iterator
from email import message_from_bytes, policy
from email.errors import MessageError
from email.message import EmailMessage
from mimetypes import guess_extension
from typing import Any, cast

from promptgauge.core.errors import InputError
from promptgauge.core.notices import Notice
from promptgauge.core.text import decode, well_formed
from promptgauge.documents.markup import html_text

ReadPart = Callable[[str, bytes], str]  # gives an inner file's text, or names it in a notice and gives none

_SHOWN = ("From", "To", "Cc", "Date", "Subject")
_HEADERS = re.compile(rb"(?:[!-9;-~]++:.*\n(?:[ \t].*\n)*+)++")
_MIME = re.compile(rb"^(?:mime-version:|content-type: *multipart/)", re.I | re.M)
_WORDS = ("text", "multipart")
_BOM = b"\xef\xbb\xbf"


def is_mail(data: bytes) -> bool:
    """Whether a file opens with the headers of a MIME message, whatever it is called."""
    headers = _HEADERS.match(data[:100_000].removeprefix(_BOM))
    return headers is not None and _MIME.search(headers[0]) is not None


def mail_text(data: bytes, notices: list[Notice], read_part: ReadPart) -> str:
    """Read the headers that a mail program shows, then the body and the attachments in order."""
    if b"\0" in data[:4]:  # saved again as UTF-16
        data = decode(data, notices).encode()
    try:
        message = message_from_bytes(data.removeprefix(_BOM).lstrip(), policy=policy.default)
        return well_formed("\n\n".join(filter(None, _message(message, notices, read_part))))
    except InputError:
        raise
    except (MessageError, LookupError, ValueError, TypeError, AttributeError, RecursionError):
        raise InputError("The e-mail is damaged. Save it again from your mail program.") from None


def _message(message: EmailMessage, notices: list[Notice], read_part: ReadPart) -> Iterator[str]:
    yield "\n".join(f"{name}: {message[name]}" for name in _SHOWN if message[name])
    yield from _content(message, notices, read_part)


def _content(part: EmailMessage, notices: list[Notice], read_part: ReadPart) -> Iterator[str]:
    kind = part.get_content_type()
    if part.is_multipart():
        inner = cast(list[Any], part.get_payload())
        if kind == "multipart/alternative":  # the same words in several forms, the plainest first
            texts = [each for each in inner if each.get_content_type() == "text/plain" and each.get_payload().strip()]
            last = inner[-1:]
            files = [each for form in last for each in form.walk() if each.get_content_maintype() not in _WORDS]
            inner = [texts[0], *files] if texts else last
        for each in inner:
            yield from (_message if kind == "message/rfc822" else _content)(each, notices, read_part)
        return
    data = part.get_payload(decode=True)
    data = data if isinstance(data, bytes) else b""
    name, charset = part.get_filename(), part.get_content_charset()
    if kind.startswith("multipart/"):
        raise MessageError  # its boundary is missing, so its parts cannot be told from their encodings
    if kind in ("text/plain", "text/html") and not name:
        text = html_text(data, notices, charset) if kind == "text/html" else decode(data, notices, charset)
        yield text.replace("\r\n", "\n").strip()
    elif text := read_part(name := name or f"unnamed{guess_extension(kind) or ''}", data):
        notices.append(Notice(f"The text of the attachment {name} is priced with it."))
        yield f"{name}\n{text}"
