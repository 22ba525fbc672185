import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from nmt.server.listening import announce, listen
from scripts.bench.__main__ import main as bench
from scripts.bench.serving_clients import post_json
from tests.helpers import DEMO, ROOT, demo_lines
from tests.server.serving import DE_EN, PATIENCE, Address, answer_on

STORED = ROOT / "tests" / "stored" / "v1"
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; import nmt.cli; sys.exit(nmt.cli.main())"


def test_what_keeps_it_from_starting_is_the_users_error(nmt, monkeypatch):
    def error(*arguments, port=0):
        return nmt("serve", STORED / "export", f"--port={port}", *arguments, status=2).err

    with listen("127.0.0.1", 0) as taken:
        assert "is in use" in error(port=taken.getsockname()[1])
    assert "65535" in error(port=70000)
    assert "cannot listen" in error("--host=..")
    assert "both translate de-en" in error(STORED / "export")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert ".[serve]" in error()


@pytest.mark.parametrize(
    ("host", "key", "warns"),
    [("127.0.0.1", "", False), ("::1", "", False), ("0.0.0.0", "", True), ("0.0.0.0", "k", False)],
)
def test_it_warns_of_other_machines_unless_it_has_a_key(host, key, warns, caplog):
    announce(host, 5000, "de-en", key)
    assert ("NMT_API_KEY" in caplog.text) == warns


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_finishes_the_requests_in_hand_and_no_text_is_logged(nmt, name):
    lines = demo_lines("test.de", 50)
    number = signal.Signals[name]
    Path("in.de").write_text("\n".join(lines), encoding="utf-8")
    expected = nmt("translate", STORED / "export", "-i", "in.de").out.splitlines()
    command = [sys.executable, "-c", WITHOUT_TORCH, "serve", STORED / "export", "--port=0"]
    environment = os.environ | {"NMT_API_KEY": "k"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert "has no checks.json" in process.stderr.readline()
            ready = r"Serving de-en at http://127\.0\.0\.1:(\d+)\n"
            server = Address(int(re.fullmatch(ready, process.stderr.readline())[1]))
            request = post_json({"q": lines, "api_key": "k"} | DE_EN)
            with server.connect() as in_hand, server.connect() as idle:
                in_hand.sendall(request[:-1])
                assert server.ask("POST", "/translate?q=Secret").status == 403
                process.send_signal(number)
                assert idle.recv(1) == b""  # so the stop has begun
                with pytest.raises(ConnectionRefusedError):
                    socket.create_connection(("127.0.0.1", server.port))
                in_hand.sendall(request[-1:])
                found = answer_on(in_hand).json["translatedText"]
            assert (process.wait(PATIENCE), process.stderr.read()) == (128 + number, "")
        finally:
            process.kill()
    # In int8, rounding depends on the batch.
    assert sum(a == b for a, b in zip(found, expected, strict=True)) > 45


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_the_benchmark_finds_no_fault(capsys):
    sizes = "--sentences=40", "--requests=400", "--rounds=1"
    bench(["serving", f"--model={STORED / 'export'}", f"--source={DEMO / 'test.de'}", *sizes])
    out = capsys.readouterr().out
    assert re.search(r"nmt translate .* \d+\.\d\d \(.*\n.* 99th percentile", out)
    assert re.search(r"500 or above +0\n.*unexpected.* 0\n.*wrong client +0\n", out)
    assert "status 143; it logged 0 lines" in out
