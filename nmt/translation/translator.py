"""The public face of translating. It checks its arguments, and `pipeline.py` does the work."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Self, Unpack

from nmt.config.options import LoadOptions, checked, translation_options
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.plugins import PluginName, load_plugins
from nmt.system.text_file import TextFile
from nmt.translation.arguments import (
    FilePath,
    TranslateOptions,
    check_names,
    checked_lines,
    checked_path,
    glossary_of,
    text_file,
)
from nmt.translation.checks.flagged_lines import FlaggedLines
from nmt.translation.loaded_model import LoadedModel
from nmt.translation.loading import load_models
from nmt.translation.memory import Memory
from nmt.translation.pipeline import Pipeline
from nmt.translation.result import Translation


class Translator:
    """A trained model, ready to translate. Get one from `Translator.load`.

    Its methods raise `nmt.UserError` for a wrong input or option, and `nmt.RunError` if the work
    fails. Warnings go to the logger `nmt`. Threads may share one translator.
    """

    def __init__(
        self, _model: LoadedModel, _source_lang: str | None = None, _target_lang: str | None = None
    ) -> None:
        if not isinstance(_model, LoadedModel):
            raise UserError("open a model with Translator.load(path).")
        self._model = _model
        self._pipelines: dict[tuple[str | None, str | None], Pipeline] = {}
        self._source_lang = _model.config.language("source", _source_lang)
        self._target_lang = _model.config.language("target", _target_lang)

    @classmethod
    def load(
        cls,
        model: FilePath,
        *more_models: FilePath,
        device: str = "auto",
        precision: Literal["auto", "fp32", "bf16", "fp16", "int8"] = "auto",
        engine: Literal["auto", "torch", "ctranslate2"] | None = None,
        source_lang: str | None = None,
        target_lang: str | None = None,
        plugins: PluginName | Iterable[PluginName] = (),
    ) -> Self:
        """Open a run directory, a model directory or an export.

        Args:
            more_models: With these, the models translate as an ensemble.
            device: `auto` is CUDA where there is one. Or `cpu`, `cuda:1` or another torch device.
            precision: `auto` is fp32 on a CPU and half precision on a GPU. int8 needs CTranslate2.
            engine: `auto` runs plain searches on CTranslate2, on a CPU. By default the model's.
            source_lang: For a multilingual model, the language that it reads by default.
            target_lang: For a multilingual model, the language that it writes by default.
            plugins: Files or modules with the parts that the model's settings name.
        """
        load_plugins(plugins)
        options = checked(LoadOptions, {"device": device, "precision": precision, "engine": engine})
        rule = "each model is an argument, and a path"
        paths = [checked_path(path, rule) for path in (model, *more_models)]
        return cls(load_models(paths, options), source_lang, target_lang)

    @property
    def source_lang(self) -> str | None:
        """The code of the language that the model reads. None if `load` named none of several."""
        return self._source_lang

    @property
    def target_lang(self) -> str | None:
        """The code of the language that the model writes. None if `load` named none of several."""
        return self._target_lang

    def translate(self, lines: Iterable[str], **options: Unpack[TranslateOptions]) -> list[str]:
        """One translation for each line, in order, as `nmt translate` gives them.

        If any translation fails a check, a summary is logged. `n_best` gives each one's flags.

        Keyword Args:
            source_lang: For a multilingual model, the language of the lines.
            target_lang: For a multilingual model, the language to translate into.
            beam: From 1, which is greedy search, to 256. By default the model's.
            length_penalty: The length penalty's exponent. By default the model's.
            batch_size: The most sentences to translate at once. By default their length decides.
            split: False translates each line as one segment, not sentence by sentence.
            protect: False treats URLs, tags and placeholders as plain text, and repairs nothing.
            keep: Regular expressions. Text that matches one is protected too.
            glossary: A table of terms, or a mapping from terms to their translations.
            glossary_encoding: The table's text encoding, if it is not UTF-8.
            no_repeat_ngram: No run of this many tokens occurs twice in a sentence. 0 allows any.
            min_length_ratio: Write at least this many tokens for each token of the source.
            sample: Draw each token at random. Without `mbr`, any of the next four turns this on.
            temperature: Under 1, likely tokens are drawn more often.
            top_k: Draw from only this many of the likeliest tokens.
            top_p: Draw from the fewest tokens whose probabilities add up to this.
            epsilon: Draw from the tokens whose probability is at least this.
            seed: The same seed and lines give the same samples. By default 1.
            mbr: Minimum Bayes risk decoding among this many candidates, such as 32.
            mbr_metric: A plug-in's function for it to choose by, in place of chrF.
        """
        lines = checked_lines(lines, "lines")
        review = FlaggedLines()
        languages = options.get("source_lang"), options.get("target_lang")
        review.warning = self._towards(*languages).model.warning_of_quality
        translations = [best for (best,) in self.n_best(lines, 1, **options)]
        for line, translation in zip(lines, translations, strict=True):
            review.add(line, translation)
        if review.count:
            log.warning(review.summary())
        return [translation.text for translation in translations]

    def n_best(
        self, lines: Iterable[str], n: int, **options: Unpack[TranslateOptions]
    ) -> list[list[Translation]]:
        """For each line, up to `n` different translations with their scores, best first.

        It takes the options of `translate`. With sampling, it gives `n` samples, unranked.
        """
        pipeline = self._pipeline(options, n)
        results = pipeline.translate(checked_lines(lines, "lines"))
        if results:
            pipeline.warn_if_unused()
        return results

    def translate_file(
        self,
        source: FilePath,
        target: FilePath,
        *,
        format: str | None = None,
        encoding: str | None = None,
        memory: FilePath | Sequence[FilePath] = (),
        memory_encoding: str | None = None,
        ignore_languages: bool = False,
        **options: Unpack[TranslateOptions],
    ) -> dict[str, int]:
        """Translate a document, as `nmt translate -i SOURCE -o TARGET` does.

        It takes the options of `translate` too. It returns how many segments were `translated`,
        `reused` from a memory, `kept` with the translation that they had, `failed` and `flagged`.

        Args:
            format: Such as `po`, `docx` or `lines`. By default the source's name tells it.
            encoding: Of the source. By default the one that it declares, or else UTF-8.
            memory: Files or folders of earlier translations. Their exact matches are reused.
            memory_encoding: The same for the memories.
            ignore_languages: Translate a file that declares other languages than the model's.
        """
        from nmt.translation.files import translate_file

        file = text_file(source, encoding, "encoding")
        paths = [memory] if isinstance(memory, str | os.PathLike) else memory
        files = [text_file(path, memory_encoding, "memory_encoding") for path in paths]
        pipeline = self._pipeline(options, 1, files)
        output = str(checked_path(target, "the target is a path"))
        reads = list(map(str, files))
        if isinstance(terms := options.get("glossary"), str | os.PathLike):
            reads.append(str(checked_path(terms, "a glossary is a path")))
        return translate_file(pipeline, file, output, reads, format, ignore_languages)

    def score(
        self,
        sources: Iterable[str],
        targets: Iterable[str],
        *,
        length_penalty: float | None = None,
        batch_size: int | None = None,
        source_lang: str | None = None,
        target_lang: str | None = None,
    ) -> list[Translation]:
        """Each target with its scores as a translation of its source, as `nmt score` gives them."""
        options = translation_options({"length_penalty": length_penalty, "batch_size": batch_size})
        sources = checked_lines(sources, "sources")
        targets = checked_lines(targets, "targets")
        if len(sources) != len(targets):
            raise UserError(f"there are {len(sources)} sources, but {len(targets)} targets.")
        pipeline = self._towards(source_lang, target_lang).using(options)
        return list(pipeline.score(sources, targets, ("sources", "targets")))

    def _pipeline(
        self, options: Mapping[str, Any], n: int, memories: Sequence[TextFile] = ()
    ) -> Pipeline:
        check_names(options)
        given = {**options, "n_best": n}
        pipeline = self._towards(given.pop("source_lang", None), given.pop("target_lang", None))
        terms = given.pop("glossary", None)
        encoding = given.pop("glossary_encoding", None)
        checked_options = translation_options(given)
        glossary = glossary_of(terms, encoding, pipeline.direction)
        memory = Memory.read(memories, *pipeline.direction) if memories else None
        return pipeline.using(checked_options, glossary, memory)

    def _towards(self, source_lang: str | None, target_lang: str | None) -> Pipeline:
        """The pipeline for these languages, or else for those that `load` named."""
        source = self._model.config.language("source", source_lang or self._source_lang)
        target = self._model.config.language("target", target_lang or self._target_lang)
        if (source, target) not in self._pipelines:
            self._pipelines[source, target] = Pipeline.of(self._model.towards(source, target))
        return self._pipelines[source, target]
