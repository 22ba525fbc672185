"""The server's speed beside `nmt translate`, and how it bears many requests, some of them wrong.

    python -m scripts.bench serving --model runs/de-en --source train.de

Both programs start once and take turns at the same sentences, after a turn to warm up. The command
gets them all at once through a pipe. The server gets them one by one, from clients that share its
cores. In the soak that follows, one request in ten is malformed, oversized or broken off.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import threading
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle, islice
from urllib.request import ProxyHandler, build_opener

from nmt.system.text_file import TextFile
from scripts.bench import harness
from scripts.bench.harness import Turn
from scripts.bench.serving_clients import Client, post_json, with_clients, wrong_requests

_WRONG_EVERY = 10
_MEMORY_SAMPLES = 10


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", required=True, help="of a multilingual one, the first direction is used")
    add("--source", required=True, metavar="FILE", help="sentences, repeated if they are too few")
    add("--sentences", type=harness.positive, default=10_000, help="in a turn")
    add("--clients", type=harness.positive, default=32)
    add("--requests", type=int, default=50_000, help="in the soak; 0 leaves it out")
    add("--engine", help="for both programs")
    add("--precision", help="for both programs")
    harness.add_rounds(parser, default=3)


def run(arguments: Namespace) -> None:
    harness.print_machine()
    sentences = (" ".join(line.split()) for line in TextFile(arguments.source) if line.strip())
    lines = list(islice(cycle(sentences), arguments.sentences))
    model = [arguments.model, "--device=cpu"]
    model += (f"--{n}={value}" for n in ("engine", "precision") if (value := vars(arguments)[n]))
    with _started("serve", *model, "--port=0", stderr=subprocess.PIPE) as process:
        server = Server(process, arguments.clients)
        languages = (f"--{side}-lang={code}" for side, code in server.direction.items())
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with _started("translate", *model, *languages, **pipes) as translating:
            command = Command(translating)
            _race(server, command, lines, arguments.rounds)
        if arguments.requests:
            Soak(server, lines, command.translations).run(arguments.requests)
        print(f"\nSIGTERM ends it with status {server.stop()}; it logged {len(server.log)} lines.")
        print(*server.log[:20], sep="", end="")


@contextmanager
def _started(*arguments: str, **pipes: int) -> Iterator[subprocess.Popen]:
    environment = os.environ | {"PYTHONPATH": str(harness.ROOT), "NMT_API_KEY": ""}
    command = [sys.executable, "-m", "nmt", *arguments]
    with subprocess.Popen(command, env=environment, encoding="utf-8", **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


class Server:
    def __init__(self, process: subprocess.Popen, clients: int) -> None:
        self.process = process
        self.clients = clients
        self.log = list[str]()
        self.waits: list[list[float]] = []  # in each turn, for each answer
        while not (ready := re.search(r"at (http://.*:(\d+))$", line := process.stderr.readline())):
            if not line:
                raise SystemExit("The server did not start.")
            print(line, end="", file=sys.stderr)
        self._reader = threading.Thread(target=self.log.extend, args=[process.stderr], daemon=True)
        self._reader.start()
        self.port = int(ready[2])
        with build_opener(ProxyHandler({})).open(f"{ready[1]}/languages") as answer:
            first = json.load(answer)[0]
        self.direction = {"source": first["code"], "target": first["targets"][0]}

    def turn(self, lines: list[str]) -> Turn:
        requests = [post_json({"q": line} | self.direction) for line in lines]
        waits = []

        async def ask(client: Client, request: bytes) -> None:
            started = time.perf_counter()
            status, body = await client.ask(request)
            waits.append(time.perf_counter() - started)
            if status != 200:
                raise SystemExit(f"The server answered {status}: {body.decode()}")

        with harness.timed() as turn:
            with_clients(self.port, self.clients, requests, ask)
        self.waits.append(waits)
        return Turn(len(lines), turn.seconds, harness.megabytes(self.process.pid, "VmHWM"))

    def stop(self) -> int:
        self.process.terminate()
        self._reader.join()
        return self.process.wait()


@dataclass
class Command:
    process: subprocess.Popen
    translations: list[str] = field(default_factory=list)

    def turn(self, lines: list[str]) -> Turn:
        def feed() -> None:
            print(*lines, sep="\n", file=self.process.stdin, flush=True)

        with harness.timed() as turn:
            threading.Thread(target=feed, daemon=True).start()
            self.translations = [line[:-1] for line in islice(self.process.stdout, len(lines))]
        if len(self.translations) < len(lines):
            raise SystemExit("`nmt translate` failed.")
        return Turn(len(lines), turn.seconds, harness.megabytes(self.process.pid, "VmHWM"))


def _race(server: Server, command: Command, lines: list[str], rounds: int) -> None:
    print(f"\n{len(lines):,} sentences", flush=True)
    systems = {
        f"nmt serve, {server.clients} clients": lambda: server.turn(lines),
        "nmt translate": lambda: command.turn(lines),
    }
    harness.print_comparison(harness.take_turns(systems, rounds), "sentences/s")
    waits = sorted(1000 * wait for turn in server.waits[-rounds:] for wait in turn)
    median = statistics.median(waits)
    slow = waits[len(waits) * 99 // 100]
    print(f"  A client waits {median:.0f} ms at the median, {slow:.0f} ms at the 99th percentile.")


class Soak:
    """A good request has a sentence and its own number, which is copied, on a second line."""

    def __init__(self, server: Server, lines: list[str], translations: list[str]) -> None:
        self.server = server
        self.lines = lines
        self.translations = translations
        self.any_translation = set(translations)
        self.wrong = cycle([*wrong_requests(**server.direction).items(), None])
        self.unexpected = Counter[str]()
        self.statuses = Counter[int]()
        self.counts = Counter[str]()
        self.memory = list[float]()

    def run(self, requests: int) -> None:
        print(f"\n{requests:,} requests, one in {_WRONG_EVERY} of them wrong", flush=True)
        self.sample_every = max(1, requests // _MEMORY_SAMPLES)
        with_clients(self.server.port, self.server.clients, range(requests), self._ask)
        self._sample_memory()
        statuses = sorted(self.statuses.items())
        rows = {
            "statuses": ", ".join(f"{code or 'no answer'}: {n:,}" for code, n in statuses),
            "500 or above": sum(n for code, n in statuses if code >= 500),
            "an unexpected status or body": dict(self.unexpected) or 0,
            "sent to the wrong client": self.counts["misdirected"],
            "worded unlike the command's": self.counts["reworded"],
            "broken off by the client": self.counts["broken off"],
            "memory over time, in MB": " ".join(f"{each:.0f}" for each in self.memory),
        }
        print(*(f"  {name:32}{value}" for name, value in rows.items()), sep="\n")

    def _sample_memory(self) -> None:
        self.memory.append(harness.megabytes(self.server.process.pid, "VmRSS"))

    async def _ask(self, client: Client, number: int) -> None:
        if number % self.sample_every == 0:
            self._sample_memory()
        place = number % len(self.lines)
        request = post_json({"q": f"{self.lines[place]}\n{number}"} | self.server.direction)
        wrong = number % _WRONG_EVERY == _WRONG_EVERY - 1
        if wrong and not (chosen := next(self.wrong)):
            await client.send(request[:-5] if self.counts["broken off"] % 2 else request)
            self.counts["broken off"] += 1
            return client.close()
        name, (request, expected) = chosen if wrong else ("a good request", (request, 200))
        status, body = await client.ask(request)
        self.statuses[status] += 1
        if status != expected or (wrong and not (b'{"error":' in body or b"Invalid HTTP" in body)):
            self.unexpected[f"{name}: {status}"] += 1
        elif not wrong:
            self.counts[self.verdict(json.loads(body)["translatedText"], number)] += 1
        return None

    def verdict(self, answer: str, number: int) -> str:
        """Rounding differs between batches, so a near tie may be worded otherwise."""
        text, _, copied = answer.rpartition("\n")
        is_own = text == self.translations[number % len(self.lines)]
        if copied != str(number) or (not is_own and text in self.any_translation):
            return "misdirected"
        return "right" if is_own else "reworded"
