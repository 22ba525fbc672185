"""LibreOffice writes a Word file, and opens its translations."""

import subprocess
from pathlib import Path

import pytest
from lxml import etree

from tests.documents.translating import finished, job_for, word_file
from tests.programs import program

NAMESPACE = "urn:oasis:names:tc:opendocument:xmlns:{}:1.0"
REPORT = f"""<?xml version="1.0" encoding="UTF-8"?>
<office:document xmlns:office="{NAMESPACE.format("office")}" xmlns="{NAMESPACE.format("text")}"
  xmlns:t="{NAMESPACE.format("table")}" xmlns:x="http://www.w3.org/1999/xlink"
  office:version="1.3" office:mimetype="application/vnd.oasis.opendocument.text">
<office:body><office:text>
<h>Ein Hund</h>
<p>Der <a x:href="https://example.org/">Hund</a><note
  xmlns:n="{NAMESPACE.format("text")}" n:note-class="footnote"><note-body><p>Hund unten</p>
</note-body></note> rennt<office:annotation><p>Welcher Hund?</p></office:annotation>.</p>
<t:table><t:table-column/><t:table-row><t:table-cell><p>Hund innen</p></t:table-cell></t:table-row>
</t:table></office:text></office:body></office:document>"""


def convert(ending, *names):
    profile = f"-env:UserInstallation={Path('profile').resolve().as_uri()}"
    command = [program("soffice"), profile, "--headless", "--convert-to", ending, *names]
    subprocess.run(command, check=True, capture_output=True)


def translate(content, target, word):
    job = job_for("a.docx", content, ("de", target))
    return finished(job, lambda line: line.replace("Hund", word))


@pytest.mark.slow
def test_translated_word_files_open_whole_and_in_their_language():
    Path("report.fodt").write_text(REPORT, encoding="utf-8")
    convert("docx", "report.fodt")
    report = Path("report.docx").read_bytes()
    Path("fr.docx").write_bytes(translate(report, "fr", "chien"))
    Path("he.docx").write_bytes(translate(report, "he", "כלב"))
    plain = word_file("<w:p><w:r><w:t>Hund</w:t></w:r></w:p>")
    Path("plain.docx").write_bytes(translate(plain, "en", "dog"))
    convert("fodt", "fr.docx", "he.docx", "plain.docx")

    assert "dog" in "".join(etree.parse("plain.fodt").find("{*}body").itertext())
    for target, word, attribute in ("fr", "chien", "language"), ("he", "כלב", "language-complex"):
        page = etree.parse(f"{target}.fodt")
        body = page.find("{*}body")
        assert "Hund" not in "".join(body.itertext())
        for name in ("a", "note", "annotation", "table-cell"):
            assert word in "".join(body.find(f".//{{*}}{name}").itertext())
        assert page.xpath(f"//@*[local-name()='{attribute}'][.='{target}']")
        assert bool(page.xpath("//@*[local-name()='writing-mode'][.='rl-tb']")) == (target == "he")
