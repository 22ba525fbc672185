"""What a translator needs from an engine."""

from collections.abc import Sequence
from typing import Protocol

from nmt.config.settings import SearchSettings
from nmt.search.hypothesis import Hypothesis


class Engine(Protocol):
    def search(
        self, sources: Sequence[list[int]], settings: SearchSettings, batch_size: int | None = None
    ) -> list[list[Hypothesis]]:
        """Each source's hypotheses, best first."""
