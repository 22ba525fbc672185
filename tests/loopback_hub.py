"""A Hub on the loopback address, with each data set's true layout and synthetic text."""

import hashlib
import io
import json
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from urllib.parse import parse_qs, unquote, urlsplit

import pyarrow
import pyarrow.parquet
import yaml

from nmt.data.downloads.iwslt14 import xml_file_names
from tests.helpers import demo_lines

COMMIT = "b199e406369ec1b7634206d3ded5ba45de2fe696"
PARQUET_COMMIT = "c" * 40
SIZES = {"train": 200, "validation": 6, "test": 7}
# Flaws that the real sets have.
FIRST_SOURCE, FIRST_TARGET = "Er lacht\rund singt\u2028heute.", "He laughs &amp; sings\ntoday."


def rows(split, other):
    name = "valid" if split == "validation" else split
    pairs = list(
        zip(*(demo_lines(f"{name}.{side}", SIZES[split]) for side in ("de", "en")), strict=True)
    )
    pairs[0] = FIRST_SOURCE, FIRST_TARGET
    return [{other: source, "en": target} for source, target in pairs]


def parquet(records):
    buffer = io.BytesIO()
    table = pyarrow.Table.from_pylist([{"translation": record} for record in records])
    pyarrow.parquet.write_table(table, buffer)
    return buffer.getvalue()


def wmt(*others):
    files, configs = {}, []
    for other in others:
        for split in SIZES:
            records, shards = rows(split, other), 2 if split == "train" else 1
            for shard in range(shards):
                part = records[shard * 100 : (shard + 1) * 100]
                files[f"{other}-en/{split}-{shard:05d}-of-{shards:05d}.parquet"] = parquet(part)
        paths = [{"split": split, "path": f"{other}-en/{split}-*"} for split in SIZES]
        configs.append({"config_name": f"{other}-en", "data_files": paths})
    return files | {"README.md": f"---\n{yaml.safe_dump({'configs': configs})}---\n".encode()}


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
        self.repositories, self.archive = repositories(), iwslt14_archive()
        self.requests = []
        self.downloads_to_break = self.files_to_refuse = 0
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.server.requests.append(self.path)
        url = urlsplit(self.path)
        if url.path == "/de-en.tgz":
            return self.send(self.server.archive, is_download=True)
        parts = [unquote(part) for part in url.path.removeprefix("/api").split("/")[2:]]
        name, (action, revision, *rest) = (
            "/".join(parts[:2]),
            [*parts[2:], "revision", "main"][: max(2, len(parts) - 2)],
        )
        self.commit = {"main": COMMIT, "refs/convert/parquet": PARQUET_COMMIT}.get(
            revision, revision
        )
        files, path = self.server.repositories.get((name, self.commit)), "/".join(rest)
        if files is None:
            return self.send(b"", error="RepoNotFound")
        if action == "revision":
            siblings = [{"rfilename": each} for each in files]
            return self.send(
                json.dumps({"id": name, "sha": self.commit, "siblings": siblings}).encode()
            )
        if path.endswith(".jsonl") and self.command == "HEAD" and self.server.files_to_refuse:
            self.server.files_to_refuse -= 1
            return self.send_error(501)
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
            return self.send(json.dumps(entries).encode())
        return self.send(b"", error="EntryNotFound")

    do_HEAD = do_GET

    def do_POST(self):
        """The client asks for single paths' details this way."""
        parts = [unquote(part) for part in self.path.split("/")[3:]]
        commit = {"main": COMMIT, "refs/convert/parquet": PARQUET_COMMIT}.get(parts[3], parts[3])
        asked = unquote(self.rfile.read(int(self.headers["Content-Length"])).decode())
        entries = tree(self.server.repositories["/".join(parts[:2]), commit])
        paths = parse_qs(asked).get("paths", [])
        self.send(json.dumps([entry for entry in entries if entry["path"] in paths]).encode())

    def send(self, content, error=None, is_download=False):
        self.send_response(404 if error else 200)
        self.send_header("X-Repo-Commit", getattr(self, "commit", COMMIT))
        self.send_header("ETag", f'"{hashlib.sha1(content).hexdigest()}"')
        self.send_header("Content-Length", len(content))
        if error:
            self.send_header("X-Error-Code", error)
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
