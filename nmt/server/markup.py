"""What `format=html` adds to the protection that tags have in any text."""

import html
from dataclasses import replace

import regex

from nmt.text.segments import Segment

_TAG = r"""</?[A-Za-z](?:[^<>"']++|"[^"]*+"|'[^']*+'){0,200}+>"""
_ENTITY = r"&#?\w{1,32};"
# In plain text, what only may be a tag is translated. Here it is markup for certain.
KEEP = [_TAG, r"&(?:lt|gt|amp|LT|GT|AMP|#0*(?:38|60|62)|#[xX]0*(?:26|3[cCeE]));"]

_MARKUP = regex.compile(rf"{_TAG}|(?P<entity>{_ENTITY})|[<&]")
_INLINE = r"(?i:a|b|code|em|i|small|span|strong|u)\b"
_WRAP = regex.compile(
    rf"(?<=[\w,;](?:</{_INLINE}>)?)[ \t\r]*+\n[ \t]*+(?=(?:<{_INLINE}[^<>]*+>)?\w)"
)


def unwrapped(segment: Segment) -> Segment:
    """A line break between two words is a space in HTML, and must not cut the sentence."""
    blanked = segment.blanked()

    def spaces(wrap: regex.Match[str]) -> str:
        return wrap[0] if blanked[wrap.start()] == "\0" else " " * len(wrap[0])

    return replace(segment, text=_WRAP.sub(spaces, segment.text))


def escaped(translation: str, source: str) -> str:
    """Escape what the model wrote and a browser would take for markup."""
    given = {found[0] for found in _MARKUP.finditer(source)}

    def safe(found: regex.Match[str]) -> str:
        is_safe = found["entity"] or found[0] in given
        return found[0] if is_safe else html.escape(found[0], quote=False)

    return _MARKUP.sub(safe, translation)
