"""The archive of a Word file: its parts, and the relationships that lead to them."""

import io
import posixpath
import zipfile
from dataclasses import replace
from urllib.parse import unquote

from nmt.documents.source import MAX_BYTES, Source
from nmt.documents.xml_tree import Element, XmlFile
from nmt.system.errors import UserError

MAX_MEMBERS = 10_000
MAX_UNPACKED_BYTES = 500_000_000


class Package:
    def __init__(self, source: Source) -> None:
        self._source = source
        if source.content.startswith(b"\xd0\xcf\x11\xe0"):
            raise UserError(
                f"{source} has a password, or is an old .doc. Save it as a plain .docx."
            )
        with source.file.reading(" as a Word file"):
            self._members = self._unpacked()
        self._names = {_key(name): name for name in self._members}
        self._parts: dict[str, XmlFile] = {}
        self._parsed_bytes = 0

    def _unpacked(self) -> dict[str, tuple[zipfile.ZipInfo, bytes]]:
        """zipfile reads no more of a member than its stated size."""
        with zipfile.ZipFile(io.BytesIO(self._source.content)) as archive:
            members = archive.infolist()
            unpacked = sum(member.file_size for member in members)
            xml = sum(member.file_size for member in members if member.filename.endswith(".xml"))
            self._check(len(members), MAX_MEMBERS, "parts")
            self._check(unpacked, MAX_UNPACKED_BYTES, "unpacked bytes")
            self._check(xml, MAX_BYTES, "bytes of XML")
            return {m.filename: (m, archive.open(m).read(m.file_size)) for m in members}

    def _check(self, size: int, limit: int, what: str) -> None:
        if size > limit:
            raise UserError(f"{self._source} is over the limit of {limit:,} {what}.")

    def related(self, part: str, kind: str) -> list[str]:
        """The names of the parts of this kind that a part refers to. The package itself is ""."""
        folder, name = posixpath.split(part)
        listing = self._names.get(_key(posixpath.join(folder, "_rels", f"{name}.rels")))
        names = dict[str, None]()
        for link in self.root(listing).iter("{*}Relationship") if listing else ():
            if link.get("Type", "").endswith(f"/{kind}") and link.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))
                if _key(target) not in self._names:
                    raise UserError(f"{self._source} is not a whole Word file: it lacks {target}.")
                names[self._names[_key(target)]] = None
        return list(names)

    def root(self, name: str) -> Element:
        if name not in self._parts:
            _, content = self._members[name]
            self._parsed_bytes += len(content)  # a part of XML may have any name
            self._check(self._parsed_bytes, MAX_BYTES, "bytes of XML")
            file = replace(
                self._source.file,
                encoding="utf-8",
                is_encoding_named=False,
                label=f"{name} in {self._source}",
            )
            self._parts[name] = XmlFile(Source(file, content))
        return self._parts[name].root

    def write(self, changed: set[str]) -> bytes:
        """The other parts keep their bytes."""
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for name, (member, content) in self._members.items():
                archive.writestr(member, self._parts[name].write() if name in changed else content)
        return output.getvalue()


def _key(name: str) -> str:
    """A part's name is an address in which letter case does not count."""
    return unquote(name).replace("\\", "/").lstrip("/").lower()
