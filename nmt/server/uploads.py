"""Opening an uploaded document, and refusing it in words that a translator knows."""

import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import PureWindowsPath

from nmt.config.options import ReadOptions, checked
from nmt.config.settings import Direction
from nmt.documents import FORMATS, format_of, open_document
from nmt.documents.document import Document, plain
from nmt.documents.source import MAX_BYTES, Source
from nmt.server import Refusal
from nmt.server.fields import Fields, Upload
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from nmt.text.identification import doubt, is_identifiable
from nmt.text.languages import base_language, english_name
from nmt.text.spans import blanked, find_spans
from nmt.translation.documents import check_languages

MAX_FILE_CHARACTERS = 2_000_000
ENDINGS = [".txt", ".xml", *(ending for format in FORMATS.values() for ending in format.endings)]

_ENCODING_FIELD = "the field encoding"
_LANGUAGES_FIELD = "the field ignore_languages=true"
_WORD_CONVERTS = (".pdf", ".doc", ".odt", ".rtf")
_BILINGUAL_FORMATS = ("po", "xliff")  # only their readers know which text is translated already
# Scripts, tags, JSON's keys and embedded data. Each branch takes linear time.
_NO_TEXT = re.compile(
    r'(?is)<(script|style)\b.*?(?:</\1|\Z)|<[^<>]*+>|"[^"\n]{0,200}+"\s?:|base64,[\w+/=]*+'
)
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|&#?\w{1,10};")  # it stands for one character
_LETTER = re.compile(r"[^\W\d_]")
_SAMPLES = 20
_SAMPLE_CHARACTERS = 200  # the identifier reads no more
_CLEAR_SHARE = 0.8  # of the samples
# In nats. Related languages fit each other's text well, so a third one must fit far better.
_CLEARLY_THE_TARGET = 5.0
_CLEARLY_ANOTHER = 20.0


def uploaded(fields: Fields) -> tuple[Source, str]:
    """The file, and its format. Its name is only ever shown, and never opened."""
    if not isinstance(upload := fields.get("file"), Upload):
        raise Refusal("The field file is missing. Send it in a multipart form.")
    name = "".join(filter(str.isprintable, PureWindowsPath(upload.name).name))[-200:]
    if not upload.content:
        raise Refusal(f"{name} is empty.")
    encoding = fields.get("encoding") or None
    checked(ReadOptions, {"encoding": encoding})
    file = TextFile.given(name, encoding, _ENCODING_FIELD)
    ending = ".pdf" if upload.content.startswith(b"%PDF-") else PureWindowsPath(name).suffix.lower()
    if ending in _WORD_CONVERTS:
        raise Refusal(
            f"{ending[1:].upper()} files cannot be translated. Open {name} in Word, save it as a "
            "Word document (.docx), and translate that."
        )
    format = format_of(file, upload.content) if ending in ENDINGS else "lines"
    if format == "lines" and ending != ".txt":
        kinds = ", ".join(format.title for key, format in FORMATS.items() if key != "lines")
        raise Refusal(
            f"{name} is a kind of file that cannot be translated. "
            f"These kinds can: {kinds} and plain text (.txt)."
        )
    return Source(file, upload.content), format


def opened(source: Source, format: str, target: str) -> Document:
    """Reading a long document takes seconds, so its text is first counted roughly."""
    if format not in _BILINGUAL_FORMATS:
        _check_length(source, _rough_texts(source, format))
    try:
        document = open_document(source, format, target)
    except UserError as error:
        raise _unreadable(source, format, str(error)) from None
    _check_length(source, (plain(unit.text) for unit in document.units))
    return document


def _unreadable(source: Source, format: str, cause: str) -> Refusal:
    """A translator can mend a line of a text file, but not the archive or XML in a Word file."""
    if format == "docx" and "the limit of" not in cause:
        return Refusal(
            f"{source} is damaged, has a password, or is not a Word file. Open it in Word, save it "
            "as a Word document (.docx) without a password, and translate that."
        )
    return Refusal(cause, field="encoding" if _ENCODING_FIELD in cause else "")


def _rough_texts(source: Source, format: str) -> list[str]:
    """They may be shorter than the true ones, since the exact count follows."""
    text = _ESCAPE.sub("x", _raw_text(source, format))
    return _NO_TEXT.sub("\n", text).splitlines()


def _raw_text(source: Source, format: str) -> str:
    if format != "docx":
        return source.content.decode(source.file.marked(source.content).encoding, errors="ignore")
    try:
        with zipfile.ZipFile(io.BytesIO(source.content)) as archive:
            return archive.open("word/document.xml").read(MAX_BYTES).decode(errors="replace")
    except Exception:  # the document's reader says what is wrong with it
        return ""


def _check_length(source: Source, texts: Iterable[str]) -> None:
    """A text that is repeated counts once, since it is translated once."""
    size = sum(map(len, filter(_LETTER.search, {text.strip() for text in texts})))
    if size > MAX_FILE_CHARACTERS:
        raise Refusal(
            f"{source} has about {size:,} characters to translate, and the limit is "
            f"{MAX_FILE_CHARACTERS:,}. Split it into smaller files."
        )


def samples_of(document: Document) -> list[str]:
    """Stretches of its prose, evenly spread, that are long enough to tell their language."""
    units = document.units
    step = max(1, -(-len(units) // _SAMPLES))
    samples = [""]
    for start in range(0, len(units), step):
        for unit in units[start : start + min(step, _SAMPLES)]:
            text = plain(unit.text)[: 2 * _SAMPLE_CHARACTERS]
            words = blanked(text, find_spans(text), " ", " ").split()
            samples[-1] = " ".join([*samples[-1].split(), *words])
            if len(samples[-1]) >= _SAMPLE_CHARACTERS:
                samples.append("")
                break
    return samples[:-1] or samples


def check_direction(document: Document, samples: Sequence[str], direction: Direction) -> list[str]:
    """Refuse a document that declares other languages, or is in the target's. Return warnings."""
    try:
        check_languages(document, direction, _LANGUAGES_FIELD)
    except UserError as error:
        raise Refusal(str(error), field="ignore_languages") from None
    source, target = direction
    is_one_language = base_language(source) == base_language(target)
    if is_one_language or not (is_identifiable(source) and all(samples)):
        return []
    doubts = [doubt(sample, source) for sample in samples]
    in_target = sum(
        nats > _CLEARLY_THE_TARGET and is_identifiable(target) and not doubt(sample, target)
        for sample, nats in zip(samples, doubts, strict=True)
    )
    if in_target >= _CLEAR_SHARE * len(samples):
        raise Refusal(
            f"{document.source} is in {english_name(target)} already. "
            f"To translate it anyway, give {_LANGUAGES_FIELD}.",
            field="ignore_languages",
        )
    if 2 * sum(nats > _CLEARLY_ANOTHER for nats in doubts) >= len(samples):
        return [
            f"Much of {document.source} does not seem to be in {english_name(source)}, "
            "so its translation may be nonsense."
        ]
    return []
