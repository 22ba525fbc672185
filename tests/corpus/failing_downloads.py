"""Download a data set once for each request at which the Hub can fail, and print each outcome.

It is a program of its own, because it imports `datasets` once and forks for each attempt.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle

from nmt.corpus.downloads import hub
from nmt.job.compose import compose_request
from nmt.job.preparation import find_files
from nmt.system.errors import RunError, UserError
from tests.loopback_hub import LoopbackHub

server = LoopbackHub()
os.environ |= {"HF_ENDPOINT": server.url, "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
__import__("datasets")
time.sleep = lambda seconds: None
hub.worker_pool = lambda size: ProcessPoolExecutor(size, multiprocessing.get_context("fork"))


def download(cache, failure=lambda number: None):
    server.requests = []
    server.failure = failure
    try:
        with find_files(
            compose_request([*sys.argv[1:], f"data.cache_dir={cache}"]).settings.data
        ) as files:
            return files.fingerprints
    except (RunError, UserError):
        return None


with tempfile.TemporaryDirectory() as folder:
    expected = download(f"{folder}/whole")
    requests = len(server.requests)
    # The client retries a few times by itself, so some failures last longer than that.
    failures = zip(
        range(1, requests), cycle([503, 429, "cut", 403, 403]), cycle([1, 7]), strict=False
    )
    for first, failure, length in failures:
        failing = dict.fromkeys(range(first, first + length), failure)
        found = download(f"{folder}/{first}", failing.get)
        if found is None:
            print("refused")
            found = download(f"{folder}/{first}")
        print("right" if found == expected else f"wrong after {failing}")
