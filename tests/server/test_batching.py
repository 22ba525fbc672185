import asyncio
import threading

import pytest

from nmt.server import Refusal, batching
from nmt.server.batching import CPU_BATCHES, Batcher, batching_for
from tests.server.serving import PATIENCE, directions_of, model


class Upper:
    """It records its batches. A line with `wait` waits for the gate, and `bad` fails."""

    def __init__(self):
        self.batches = []
        self.gate = threading.Event()

    def __call__(self, lines):
        self.batches.append(lines)
        if any("wait" in line for line in lines):
            assert self.gate.wait(PATIENCE)
        if "bad" in lines:
            raise ValueError
        return [line.upper() for line in lines]


def together(requests, batches_at_once=1, sizes=CPU_BATCHES):
    async def submit():
        batcher = Batcher(batches_at_once, sizes)
        return await asyncio.gather(*map(batcher.submit, requests), return_exceptions=True)

    return asyncio.run(submit())


def test_requests_that_arrive_together_share_batches_of_equal_size():
    work = Upper()
    assert together([[(work, line)] for line in "abcdef"], 2) == [[line] for line in "ABCDEF"]
    assert sorted(work.batches) == [list("abc"), list("def")]


@pytest.mark.parametrize(("is_cpu", "sizes"), [(True, [40] * 16), (False, [640])])
@pytest.mark.parametrize("requests", [1, 640])
def test_a_gpu_gets_few_and_large_batches(tokenizer, monkeypatch, is_cpu, sizes, requests):
    monkeypatch.setattr(batching, "usable_cores", lambda: 64)
    stand_in = model(tokenizer, {})
    stand_in.engine.is_cpu = is_cpu
    work = Upper()
    lines = [(work, "A sentence of the usual length, or nearly so.")] * (640 // requests)
    together([lines] * requests, *batching_for(directions_of(stand_in).is_cpu))
    assert list(map(len, work.batches)) == sizes


def test_a_batch_holds_one_kind_of_work():
    one = Upper()
    other = Upper()
    requests = [[(one, "a"), (other, "b"), (one, "c")], [(other, "d")], [], [(one, "e")]]
    assert together(requests) == [["A", "B", "C"], ["D"], [], ["E"]]
    assert (one.batches, other.batches) == ([["a", "e", "c"]], [["d", "b"]])


def test_a_line_that_fails_takes_only_its_own_request_with_it():
    work = Upper()
    first, bad, last = together([[(work, "a")], [(work, "b"), (work, "bad")], [(work, "c")]])
    assert (first, bad.status, last) == (["A"], 503, ["C"])


def test_a_long_request_takes_turns_with_a_later_one():
    work = Upper()
    together([[(work, "long")] * 2000, [(work, "short" * 300)]])
    assert len(work.batches) > 10
    assert "short" * 300 in work.batches[0]


def test_a_small_request_makes_the_batches_of_large_ones_short():
    alone = Upper()
    beside = Upper()
    together([[(alone, "long")] * 300])
    together([[(beside, "long")] * 300, [(Upper(), "small")]])
    assert (len(alone.batches[0]), len(beside.batches[0])) == (128, 16)


def test_the_next_batch_waits_for_the_clients_that_were_just_answered(monkeypatch):
    monkeypatch.setattr(batching, "_PATIENCE", 1e9)
    monkeypatch.setattr(batching, "_MAX_PATIENCE_SECONDS", PATIENCE)
    work = Upper()

    async def submit():
        batcher = Batcher(1)
        await asyncio.gather(*(batcher.submit([(work, line)]) for line in "ab"))
        first = batcher.submit([(work, "c")])
        await asyncio.sleep(0.01)
        await asyncio.gather(first, batcher.submit([(work, "d")]))

    asyncio.run(submit())
    assert work.batches == [["a", "b"], ["c", "d"]]


def test_large_requests_neither_block_small_ones_nor_fill_their_queue(monkeypatch):
    monkeypatch.setattr(batching, "MAX_WAITING_CHARACTERS", 30_000)
    work = Upper()
    large = [(work, "wait" * 2500)]

    async def submit():
        batcher = Batcher(1)
        held = [batcher.submit(large) for _ in range(3)]
        with pytest.raises(Refusal, match="too much"):
            batcher.submit(large)
        assert await batcher.submit([(work, "a")]) == ["A"]
        held.pop().cancel()
        work.gate.set()
        await asyncio.gather(*held)
        await batcher.submit(large * 3)

    asyncio.run(submit())
    assert len(work.batches) == 1 + 2 + 3  # none for the request that was cancelled
