import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from huggingface_hub import constants

from nmt import Translator
from nmt.corpus.downloads import network
from nmt.system.errors import RunError, UserError

NAME = "hf://someone/de-en"
COMMIT = "1" * 40


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        hub = self.server
        hub.requests.append((self.command, self.path, self.headers["Range"]))
        model, _, rest = self.path.partition("/resolve/")
        revision, _, name = rest.partition("/")
        commit = hub.main if revision == "main" else revision
        if model != "/someone/de-en":
            return self.answer(401, {})
        if commit not in (COMMIT, hub.main):
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        if not (path := hub.folder / name).exists():
            return self.answer(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        content = path.read_bytes()
        headers = {"X-Repo-Commit": commit, "ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        start = int((self.headers["Range"] or "bytes=0-")[6:-1])
        content = content[start:]
        self.answer(206 if start else 200, headers, len(content))
        if self.command == "GET":
            self.wfile.write(hub.spoil(content) if name == "model.safetensors" else content)
        return None

    do_HEAD = do_GET

    def answer(self, status, headers, length=0):
        self.send_response(status)
        for key, value in (headers | {"Content-Length": length}).items():
            self.send_header(key, value)
        self.end_headers()


@pytest.fixture
def hub(oracle, tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    vars(server).update(folder=oracle("marian").folder, main=COMMIT, requests=[], spoil=bytes)
    url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", url)
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(network, "RETRY_PAUSES", (0,))
    monkeypatch.setenv("NMT_CACHE", str(tmp_path / "cache"))
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def translation(model):
    return Translator.load(model, engine="torch").translate(["Der Hund sieht die Katze."])


def test_a_download_translates_as_its_folder_and_needs_no_network_afterwards(hub):
    assert translation(NAME) == translation(hub.folder)
    hub.requests.clear()
    assert translation(NAME) == translation(f"{NAME}@{COMMIT}")
    assert not hub.requests


def test_a_stopped_download_goes_on_where_it_was(hub):
    hub.spoil = lambda content: content[:50_000]
    with pytest.raises(RunError, match="Run the command again"):
        translation(NAME)
    hub.spoil = bytes
    assert translation(NAME) == translation(hub.folder)
    ranges = [asked for _, path, asked in hub.requests if asked and "safetensors" in path]
    assert ranges == ["bytes=0-", "bytes=50000-", "bytes=100000-"]


def test_a_damaged_download_is_not_kept(hub):
    hub.spoil = lambda content: content[:-4] + b"oops"
    with pytest.raises(RunError, match="does not match its checksum"):
        translation(NAME)
    hub.spoil = bytes
    assert translation(NAME) == translation(hub.folder)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hf://someone/other", "does not exist, or is private"),
        (f"{NAME}@v9", "no such revision"),
        ("hf://de-en", "should be hf://OWNER/NAME"),
        ("hf://../..", "should be hf://OWNER/NAME"),
    ],
)
def test_a_wrong_name_is_refused(hub, name, message):
    with pytest.raises(UserError, match=message):
        translation(name)


def test_a_run_keeps_its_commit_when_the_branch_moves(nmt, hub, tiny_run, tmp_path):
    corpus = [setting for setting in tiny_run if setting.startswith("data.")]
    command = "train", *corpus, f"train.init_from={NAME}@main", "train.test=false", "run_dir=run"
    nmt(*command, "train.max_steps=1")
    hub.main = "2" * 40
    assert "Resuming from step 1" in nmt(*command, "train.max_steps=2").err
    stored = yaml.safe_load((tmp_path / "run/config.yaml").read_text())
    assert stored["train"]["init_from"] == f"{NAME}@{COMMIT}"
    assert "base_model: someone/de-en" in (tmp_path / "run/card.md").read_text()
