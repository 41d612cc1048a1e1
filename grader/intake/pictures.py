"""Pictures pasted into a notebook's text. They are kept beside it, under a digest of each."""

import hashlib
import re
from collections.abc import Iterable, Mapping
lazy from urllib.parse import unquote

MAX_PICTURES = 4_000_000  # characters, of all in one student's answers
_KINDS = ("image/png", "image/jpeg", "image/gif", "image/webp")
_ADDRESS = re.compile(
    r"data:image/(?:png|jpeg|gif|webp);base64,[\w+/=]+|attachment:[^)\"'\n]{1,200}"
)
_KEPT = re.compile(r"picture:[0-9a-f]{16}")
_TAG = re.compile(rf"<img\b[^<>]{{0,200}}?({_KEPT.pattern})[^<>]{{0,200}}>")


def split_pictures(text: str, attachments: object) -> tuple[str, dict[str, str]]:
    """The text with short addresses, and the data URL for each."""
    if "data:image/" not in text and "attachment:" not in text:  # far quicker than the pattern
        return text, {}
    pictures: dict[str, str] = {}
    known: dict[str, str] = {}

    def shorten(match: re.Match[str]) -> str:
        address = match[0]
        if address not in known:
            url = address if address.startswith("data:") else _attached(address, attachments)
            known[address] = address
            if url:
                known[address] = f"picture:{hashlib.sha256(url.encode()).hexdigest()[:16]}"
                pictures[known[address]] = url
        return known[address]

    text = _ADDRESS.sub(shorten, text)
    return _TAG.sub(r"![](\1)", text) if pictures else text, pictures


def _attached(address: str, attachments: object) -> str:
    name = unquote(address.removeprefix("attachment:").strip())
    bundle = attachments.get(name) if isinstance(attachments, dict) else None
    for kind in _KINDS:
        if isinstance(bundle, dict) and isinstance(data := bundle.get(kind), str | list):
            return f"data:{kind};base64," + re.sub(r"[^A-Za-z0-9+/=]", "", "".join(map(str, data)))
    return ""


def pictures_in(answers: Iterable[str], pictures: Mapping[str, str]) -> dict[str, str]:
    """Those that the answers show, as far as there is room."""
    kept, room = {}, MAX_PICTURES
    for address in dict.fromkeys(found for text in answers for found in _KEPT.findall(text)):
        if address in pictures and len(pictures[address]) <= room:
            kept[address] = pictures[address]
            room -= len(pictures[address])
    return kept
