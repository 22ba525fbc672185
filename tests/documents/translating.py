"""Translating a document without a model: a function or a table rewrites each of its lines."""

import io
import zipfile

import regex

from nmt.documents import format_of, open_document
from nmt.documents.source import Source
from nmt.system.text_file import TextFile
from nmt.text.spans import blanked, find_spans
from nmt.translation.documents import DocumentJob
from nmt.translation.result import Translation

W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"


def job_for(name, content, languages=("de", "en"), encoding="utf-8", earlier=None):
    content = content.encode() if isinstance(content, str) else content
    source = Source(TextFile(name, encoding), content)
    earlier = earlier and Source(TextFile("earlier"), earlier.encode())
    document = open_document(source, format_of(source.file, content), languages[1], earlier)
    return DocumentJob(document, languages[0])


def finished(job, rewrite):
    """A table must have every line, and no other."""
    if isinstance(rewrite, dict):
        assert list(job.lines) == list(rewrite)
        rewrite = rewrite.get
    texts = {line: rewrite(line) for line in job.lines}
    return job.finish(
        {
            line: text if isinstance(text, Translation) else Translation(text, 0, 0, 1)
            for line, text in texts.items()
        }
    )


def translated(name, content, rewrite, **how):
    return finished(job_for(name, content, **how), rewrite).decode()


def shifted(line):
    """Change every small vowel outside of the spans, and nothing else."""
    shape = blanked(line, find_spans(line))
    vowels = "aeioua"
    for found in regex.finditer("[aeiou]", shape):
        line = line[: found.start()] + vowels[vowels.index(found[0]) + 1] + line[found.end() :]
    return line


def relationships(**targets):
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    listed = (
        f'<Relationship Id="{kind}" Type="{kinds}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f'<Relationships xmlns="{PACKAGE}/relationships">{"".join(listed)}</Relationships>'


def word_part(name, content):
    return f'<w:{name} xmlns:w="{W}">{content}</w:{name}>'


def word_file(body, **more):
    """The body's type is declared by a <Default>, as .NET's library writes it."""
    main = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    rels = "application/vnd.openxmlformats-package.relationships+xml"
    types = (
        f'<Default Extension="xml" ContentType="{main}"/>'
        f'<Default Extension="rels" ContentType="{rels}"/>'
    )
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types">{types}</Types>',
        "_rels/.rels": relationships(officeDocument="word/document.xml"),
        "word/document.xml": word_part("document", f"<w:body>{body}</w:body>"),
    }
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (parts | more).items():
            archive.writestr(name, content)
    return output.getvalue()


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
