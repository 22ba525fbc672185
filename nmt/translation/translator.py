"""The Python API."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

from nmt.config.options import LoadOptions, ReadOptions, checked, translation_options
from nmt.config.problems import nearest
from nmt.engines.opening import Opened, open_models
from nmt.errors import UserError
from nmt.paths import user_path
from nmt.text_file import MAX_LINE_CHARACTERS, TextFile, is_encodable, too_long
from nmt.translation.glossary import Glossary
from nmt.translation.lines import LineTranslator
from nmt.translation.result import Translation
from nmt.translation.scoring import scored_pairs

FilePath = str | os.PathLike[str]


class TranslateOptions(TypedDict, total=False):
    beam: int | None
    length_penalty: float | None
    batch_size: int | None
    split: bool
    protect: bool
    glossary: FilePath | Mapping[str, str] | None
    glossary_encoding: str
    no_repeat_ngram: int | None
    sample: bool
    temperature: float | None
    top_k: int | None
    top_p: float | None
    seed: int | None


class Translator:
    """A trained model, ready to translate. Get one from `Translator.load`.

    Its methods raise `nmt.UserError` for a wrong input or option, and `nmt.RunError` if the work
    fails. Warnings go to the logger `nmt`. Threads may share one translator.
    """

    def __init__(self, _model: Opened) -> None:
        if not isinstance(_model, Opened):
            raise UserError("open a model with Translator.load(path).")
        self._model = _model

    @classmethod
    def load(
        cls,
        model: FilePath,
        *more_models: FilePath,
        device: str = "auto",
        precision: Literal["auto", "fp32", "bf16", "fp16", "int8"] = "auto",
        engine: Literal["torch", "ctranslate2"] | None = None,
    ) -> Self:
        """Open a run directory, a model directory or an export.

        Args:
            more_models: With these, the models translate as an ensemble.
            device: `auto` is CUDA where there is one. Or `cpu`, `cuda:1` or another torch device.
            precision: `auto` is fp32 on a CPU and half precision on a GPU. int8 needs CTranslate2.
            engine: By default torch, but CTranslate2 for an export.
        """
        options = checked(LoadOptions, {"device": device, "precision": precision, "engine": engine})
        paths = [
            _path(each, "each model is an argument, and a path") for each in (model, *more_models)
        ]
        return cls(open_models(paths, options))

    @property
    def source_lang(self) -> str:
        """The code of the language that it reads."""
        return self._model.codec.config.source_lang

    @property
    def target_lang(self) -> str:
        """The code of the language that it writes."""
        return self._model.codec.config.target_lang

    def translate(self, lines: Iterable[str], **options: Unpack[TranslateOptions]) -> list[str]:
        """One translation for each line, in order, as `nmt translate` gives them.

        Keyword Args:
            beam: From 1, which is greedy search, to 256. By default the model's.
            length_penalty: Its exponent. By default the model's.
            batch_size: The most sentences at once. By default their length decides.
            split: False translates each line as one segment, not sentence by sentence.
            protect: False treats URLs, e-mail addresses, tags and placeholders as any text.
            glossary: A table of terms, or a mapping from terms to their translations.
            glossary_encoding: That of the table, if it is not UTF-8.
            no_repeat_ngram: No run of this many tokens occurs twice in a sentence.
            sample: Draw each token at random. Any of the next three also turns this on.
            temperature: Under 1, likely tokens are drawn more often.
            top_k: Draw from only this many of the likeliest tokens.
            top_p: Draw from the fewest tokens whose probabilities add up to this.
            seed: The same seed and lines give the same samples. By default 1.
        """
        return [translations[0].text for translations in self.n_best(lines, 1, **options)]

    def n_best(
        self, lines: Iterable[str], n: int, **options: Unpack[TranslateOptions]
    ) -> list[list[Translation]]:
        """For each line, up to `n` different translations with their scores, best first.

        It takes the options of `translate`. With sampling, it gives `n` samples as they came.
        """
        for name in options.keys() - TranslateOptions.__annotations__.keys():
            suggestion = (
                "the method n_best"
                if name == "n_best"
                else nearest(name, TranslateOptions.__annotations__)
            )
            raise UserError(f"{name} is not an option. Did you mean {suggestion}?")
        given: dict[str, Any] = {**options, "n_best": n}
        terms, encoding = given.pop("glossary", None), given.pop("glossary_encoding", None)
        translator = LineTranslator(
            self._model, translation_options(given), self._glossary(terms, encoding)
        )
        return translator.n_best(_checked_lines(lines, "lines"))

    def score(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        length_penalty: float | None = None,
        batch_size: int | None = None,
    ) -> list[Translation]:
        """Each target with its scores as a translation of its source, as `nmt score` gives them."""
        options = translation_options({"length_penalty": length_penalty, "batch_size": batch_size})
        sources, targets = _checked_lines(sources, "sources"), _checked_lines(targets, "targets")
        if len(sources) != len(targets):
            raise UserError(f"there are {len(sources)} sources, but {len(targets)} targets.")
        return list(scored_pairs(self._model, sources, targets, options, ("sources", "targets")))

    def _glossary(
        self, terms: FilePath | Mapping[str, str] | None, encoding: str | None
    ) -> Glossary | None:
        if terms is None:
            return None
        if isinstance(terms, Mapping):
            sides = (_checked_lines(side, "glossary") for side in (terms.keys(), terms.values()))
            return Glossary(zip(*sides, strict=True))
        encoding = checked(ReadOptions, {"glossary_encoding": encoding}).glossary_encoding
        file = TextFile(
            _path(terms, "a glossary is a path or a mapping"), encoding, "glossary_encoding"
        )
        return Glossary.read([file], self._model.codec.config)


def _path(path: FilePath, rule: str) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise UserError(f"{rule}, not a {type(path).__name__}.")
    return user_path(os.fspath(path))


def _checked_lines(lines: Iterable[str], name: str) -> list[str]:
    if isinstance(lines, str):  # or each character would be a line
        raise UserError(f"{name} should be a list of strings. Put a single one in brackets.")
    lines = list(lines)
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str) or not is_encodable(line):
            raise UserError(f"{name}, line {number}, is not text: {line!r:.60}")
        if len(line) > MAX_LINE_CHARACTERS:
            raise too_long(f"{name}, line {number},")
    return lines
