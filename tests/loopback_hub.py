"""A Hub on the loopback address, with each data set's true layout and synthetic text.

Like the real one, it redirects downloads, pages its listings, answers 401 for a set that it does
not have, and has gated sets. It can fail at any request.
"""

import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

import pyarrow
import pyarrow.parquet
import yaml

from nmt.corpus.downloads.iwslt14 import xml_file_names
from tests.helpers import demo_lines

COMMIT = "b199e406369ec1b7634206d3ded5ba45de2fe696"
PARQUET_COMMIT = "9ca48082a7aae6d0a9d18efb292c50eacd10d2e8"
TOKEN = "hf_loopback"
PAGE_ENTRIES = 3
AWKWARD_ROWS = ['"Ja\t"Yes', "None\tnull", "007\tNA", 'Er sagt "nein".\tHe says "no".']
SIZES = {"train": 200, "validation": 6, "test": 7}
# Flaws that the real sets have.
FIRST_SOURCE = "Er lacht\rund singt\u2028heute."
FIRST_TARGET = "He laughs &amp; sings\ntoday."


def rows(split, other):
    name = "valid" if split == "validation" else split
    pairs = list(
        zip(*(demo_lines(f"{name}.{side}", SIZES[split]) for side in ("de", "en")), strict=True)
    )
    pairs[0] = FIRST_SOURCE, FIRST_TARGET
    return [{other: source, "en": target} for source, target in pairs]


def parquet(records, **columns):
    buffer = io.BytesIO()
    table = pyarrow.Table.from_pylist([columns | {"translation": record} for record in records])
    pyarrow.parquet.write_table(table, buffer)
    return buffer.getvalue()


def wmt(*others):
    files = {}
    configs = []
    for other in others:
        for split in SIZES:
            records = rows(split, other)
            shards = 2 if split == "train" else 1
            for shard in range(shards):
                part = records[shard * 100 : (shard + 1) * 100]
                files[f"{other}-en/{split}-{shard:05d}-of-{shards:05d}.parquet"] = parquet(part)
        paths = [{"split": split, "path": f"{other}-en/{split}-*"} for split in SIZES]
        configs.append({"config_name": f"{other}-en", "data_files": paths})
    return files | {"README.md": f"---\n{yaml.safe_dump({'configs': configs})}---\n".encode()}


def odd_names():
    splits = ["train", "val", "devtest", "extra"]
    columns = ["english", "non_english"]
    card = {
        "configs": [
            {
                "config_name": "default",
                "data_files": [{"split": s, "path": f"{s}.jsonl"} for s in splits],
            }
        ],
        "dataset_info": {"features": [{"name": name, "dtype": "string"} for name in columns]},
    }
    row = '{{"english": "{} a", "non_english": "Satz"}}'
    files = {f"{split}.jsonl": row.format(split).encode() for split in splits}
    return files | {"README.md": f"---\n{yaml.safe_dump(card)}---\n".encode()}


def repositories():
    multi30k = {
        f"{name}.jsonl": "".join(json.dumps(row) + "\n" for row in rows(split, "de")).encode()
        for name, split in zip(("train", "val", "test"), SIZES, strict=True)
    }
    iwslt17 = {
        f"iwslt2017-{pair}/{split}/0000.parquet": parquet(rows(split, other))
        for pair, other in (("en-de", "de"), ("zh-en", "zh"))
        for split in SIZES
    }
    return {
        ("wmt/wmt14", COMMIT): wmt("cs", "de", "fr"),
        ("wmt/wmt17", COMMIT): wmt("de", "zh"),
        ("bentrevett/multi30k", COMMIT): multi30k,
        ("IWSLT/iwslt2017", COMMIT): {"iwslt2017.py": b"raise SystemExit", "README.md": b"#"},
        ("IWSLT/iwslt2017", PARQUET_COMMIT): iwslt17,
        ("someone/train-only", COMMIT): {"train.jsonl": multi30k["train.jsonl"]},
        ("someone/gated", COMMIT): multi30k | {"README.md": b"#"},
        ("someone/table", COMMIT): {"train.tsv": "\n".join(["de\ten", *AWKWARD_ROWS]).encode()},
        ("someone/indonesian", COMMIT): {"train.parquet": parquet(rows("train", "id"), id="7")},
        ("someone/odd-names", COMMIT): odd_names(),
    }


def iwslt14_archive(train=None):
    files = {}
    for side, language in enumerate(("de", "en")):
        lines = [pair[side] for pair in train] if train else demo_lines(f"train.{language}", 150)
        head = [
            "<url>http://talks.example/1</url>",
            "<keywords>a, b</keywords>",
            "<talkid>1</talkid>",
        ]
        files[f"train.tags.de-en.{language}"] = "\n".join(
            [*head, f"<title>{lines[0]}</title>", *lines[1:], ""]
        )
        for names, line in zip(
            xml_file_names(["de", "en"]), demo_lines(f"test.{language}"), strict=False
        ):
            files[names[side]] = (
                f'<mteval>\n<title>Not text</title>\n<seg id="1"> {line} </seg>\n</mteval>\n'
            )
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"de-en/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


class LoopbackHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = repositories()
        self.archive = iwslt14_archive()
        self.requests = []
        self.downloads_to_break = 0
        self.failure = lambda number: None  # for each request: None, a status, or "cut"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        if self.fails():
            return None
        url = urlsplit(self.path)
        is_redirected = url.path.startswith(("/cdn/", "/api/resolve-cache/"))
        url = url._replace(path=url.path.removeprefix("/cdn").removeprefix("/api/resolve-cache"))
        if url.path == "/de-en.tgz":
            return self.send(self.server.archive, is_download=True)
        parts = [unquote(part) for part in url.path.removeprefix("/api").split("/")[2:]]
        name = "/".join(parts[:2])
        (action, revision, *rest) = [*parts[2:], "revision", "main"][: max(2, len(parts) - 2)]
        self.commit = {"main": COMMIT, "refs/convert/parquet": PARQUET_COMMIT}.get(
            revision, revision
        )
        files = self.server.repositories.get((name, self.commit))
        path = "/".join(rest)
        if files is None:
            is_known = (name, COMMIT) in self.server.repositories
            return self.refuse(404, "RevisionNotFound") if is_known else self.refuse(401)
        is_locked = name.endswith("gated") and self.headers["Authorization"] != f"Bearer {TOKEN}"
        if is_locked and action == "resolve" and not is_redirected:
            return self.refuse(401, "GatedRepo")
        if action == "revision":
            siblings = [{"rfilename": each} for each in files]
            return self.send(
                json.dumps({"id": name, "sha": self.commit, "siblings": siblings}).encode()
            )
        if action == "resolve" and path in files and not is_redirected:
            return self.redirect(files[path], is_large=path.endswith(".parquet"))
        if action == "resolve" and path in files:
            return self.send(files[path], is_download=path != "README.md")
        is_recursive = parse_qs(url.query).get("recursive", [""])[0].lower() in ("true", "1")
        entries = [
            entry
            for entry in tree(files)
            if entry["path"].startswith(f"{path}/".lstrip("/"))
            and (is_recursive or PurePosixPath(entry["path"]).parent == PurePosixPath(path))
        ]
        if action == "tree" and entries:
            return self.send_page(entries, url)
        return self.refuse(404, "EntryNotFound")

    do_HEAD = do_GET

    def do_POST(self):
        """The client asks for single paths' details this way."""
        if self.fails():
            return
        parts = [unquote(part) for part in self.path.split("/")[3:]]
        commit = {"main": COMMIT, "refs/convert/parquet": PARQUET_COMMIT}.get(parts[3], parts[3])
        asked = unquote(self.rfile.read(int(self.headers["Content-Length"])).decode())
        entries = tree(self.server.repositories["/".join(parts[:2]), commit])
        paths = parse_qs(asked).get("paths", [])
        self.send(json.dumps([entry for entry in entries if entry["path"] in paths]).encode())

    def fails(self):
        failure = self.server.failure(len(self.server.requests))
        self.server.requests.append(self.path)
        if isinstance(failure, int):
            self.send(b"", failure, {"Retry-After": 0} if failure == 429 else {})
        return failure is not None  # for "cut", the connection closes without an answer

    def refuse(self, status, code=None):
        self.send(b"", status, {"X-Error-Code": code} if code else {})

    def redirect(self, content, is_large):
        """A large file lies on another host, so its details come with the redirect."""
        if not is_large:
            return self.send(
                b"", 307, {"Location": f"/api/resolve-cache{urlsplit(self.path).path}"}
            )
        details = {
            "Location": f"http://localhost:{self.server.server_port}/cdn{self.path}",
            "X-Linked-Etag": f'"{hashlib.sha256(content).hexdigest()}"',
            "X-Linked-Size": len(content),
        }
        return self.send(b"", 302, details)

    def send_page(self, entries, url):
        query = parse_qs(url.query)
        end = int(query.get("cursor", [0])[0]) + PAGE_ENTRIES
        following = f"{self.server.url}{url.path}?{urlencode(query | {'cursor': end}, True)}"
        link = {"Link": f'<{following}>; rel="next"'} if entries[end:] else {}
        self.send(json.dumps(entries[end - PAGE_ENTRIES : end]).encode(), headers=link)

    def send(self, content, status=200, headers=None, is_download=False):
        self.send_response(status)
        self.send_header("X-Repo-Commit", getattr(self, "commit", COMMIT))
        self.send_header("ETag", f'"{hashlib.sha1(content).hexdigest()}"')
        self.send_header("Content-Length", len(content))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD":
            return
        if is_download and self.server.downloads_to_break:
            self.server.downloads_to_break -= 1
            content = content[: len(content) // 2]
        self.wfile.write(content)


def tree(files):
    folders = {str(folder) for path in files for folder in PurePosixPath(path).parents} - {"."}
    return [{"type": "directory", "path": folder, "oid": "0"} for folder in sorted(folders)] + [
        {
            "type": "file",
            "path": path,
            "size": len(content),
            "oid": hashlib.sha1(content).hexdigest(),
        }
        for path, content in files.items()
    ]
