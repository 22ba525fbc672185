"""A pretrained model's weights under transformers' names. Every one of them must be used."""

import pickle
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from nmt.store.pretrained.repository import Repository
from nmt.system.errors import UserError

_FILES = ("model.safetensors", "pytorch_model.bin")


class Checkpoint:
    def __init__(self, repository: Repository) -> None:
        self.name = repository.name
        self._unused: dict[str, Tensor] = {}
        for path in _files(repository):
            self._unused |= _read(path, self.name)

    def take(self, name: str) -> Tensor:
        if (weight := self.take_if_there(name)) is None:
            raise UserError(f"{self.name} lacks the weight {name}.")
        return weight

    def take_if_there(self, name: str) -> Tensor | None:
        if (weight := self._unused.pop(name, None)) is None:
            return None
        if not weight.is_floating_point() or weight.element_size() < 2:
            raise UserError(f"{self.name} is quantised. Name the model that it was made from.")
        return weight.float()

    def check_all_are_used(self) -> None:
        if names := sorted(self._unused):
            more = f" and {len(names) - 3} more" * (len(names) > 3)
            raise UserError(
                f"{self.name} has weights that its config.json has no place for: "
                f"{', '.join(names[:3])}{more}."
            )


def _files(repository: Repository) -> list[Path]:
    for name in _FILES:
        if path := repository.find(name):
            return [path]
        if shards := repository.json(f"{name}.index.json").get("weight_map"):
            names = sorted(set(shards.values()))
            if any(Path(shard).name != shard or "\\" in shard for shard in names):
                raise UserError(f"{repository.name} names a shard outside its own folder.")
            return list(map(repository.need, names))
    raise UserError(f"{repository.name} is incomplete: it has no {' or '.join(_FILES)}.")


def _read(path: Path, model: str) -> dict[str, Tensor]:
    try:
        if path.suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except pickle.UnpicklingError:
        raise UserError(
            f"{path.name} of {model} is damaged, or holds more than tensors. It is not opened."
        ) from None
    except (safetensors.SafetensorError, RuntimeError, EOFError, OSError, TypeError) as error:
        raise UserError(f"{path.name} of {model} is damaged: {error}") from None
