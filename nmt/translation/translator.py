"""The one way from text to text. The Python API, the commands and validation all come here.

`Translator._translate` shows the steps: reuse, split, search, check and repair, join.
"""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from nmt.config.options import LoadOptions, Options, checked, translation_options
from nmt.config.settings import MAX_SEGMENT_TOKENS, Direction
from nmt.data.pairs import PAIRS_AT_ONCE
from nmt.search.query import Query
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.workers import chunked
from nmt.text.segments import Segment, cleaned
from nmt.text.sentences import Part, Splitter
from nmt.text.tokenizer import normalise
from nmt.translation.arguments import (
    FilePath,
    TranslateOptions,
    check_names,
    checked_lines,
    checked_path,
    glossary_of,
    text_file,
)
from nmt.translation.checks import Checker
from nmt.translation.choices import with_choices
from nmt.translation.flagged_lines import FlaggedLines
from nmt.translation.known_words import KnownWords
from nmt.translation.loading import LoadedModel, load_models
from nmt.translation.markup.masking import best_copied_numbers
from nmt.translation.markup.protection import Protection
from nmt.translation.memory import Memory, reusing
from nmt.translation.overlap import in_threads
from nmt.translation.repair import Repairer
from nmt.translation.result import NBest, Translation, flagged, translation_of
from nmt.translation.sentence_search import SentenceSearch
from nmt.translation.terms.glossary import Glossary

if TYPE_CHECKING:
    from nmt.translation.attention import Inspection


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
        self._loaded, self._by_direction = _model, dict[tuple[str | None, ...], Translator]()
        self._source_lang = _model.language("source", _source_lang)
        self._target_lang = _model.language("target", _target_lang)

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
    ) -> Self:
        """Open a run directory, a model directory or an export.

        Args:
            more_models: With these, the models translate as an ensemble.
            device: `auto` is CUDA where there is one. Or `cpu`, `cuda:1` or another torch device.
            precision: `auto` is fp32 on a CPU and half precision on a GPU. int8 needs CTranslate2.
            engine: `auto` runs plain searches on CTranslate2, on a CPU. By default the model's.
            source_lang: For a multilingual model, the language that it reads by default.
            target_lang: For a multilingual model, the language that it writes by default.
        """
        options = checked(LoadOptions, {"device": device, "precision": precision, "engine": engine})
        rule = "each model is an argument, and a path"
        paths = [checked_path(each, rule) for each in (model, *more_models)]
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
            sample: Draw each token at random. Any of the next three also turns this on.
            temperature: Under 1, likely tokens are drawn more often.
            top_k: Draw from only this many of the likeliest tokens.
            top_p: Draw from the fewest tokens whose probabilities add up to this.
            seed: The same seed and lines give the same samples. By default 1.
        """
        lines, review = checked_lines(lines, "lines"), FlaggedLines()
        found = [best for (best,) in self.n_best(lines, 1, **options)]
        for line, translation in zip(lines, found, strict=True):
            review.add(line, translation)
        if review.count:
            log.warning(review.summary())
        return [translation.text for translation in found]

    def n_best(
        self, lines: Iterable[str], n: int, **options: Unpack[TranslateOptions]
    ) -> list[list[Translation]]:
        """For each line, up to `n` different translations with their scores, best first.

        It takes the options of `translate`. With sampling, it gives `n` samples, unranked.
        """
        own, asked, glossary = self._prepared(options, n)
        found = own._translate(own._segments(checked_lines(lines, "lines"), asked), asked, glossary)
        if glossary and found:
            glossary.warn_if_unused(own._direction[0])
        return found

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
        from nmt.translation.files import FileTranslator

        own, asked, glossary = self._prepared(options, 1)
        file = text_file(source, encoding, "encoding")
        paths = [memory] if isinstance(memory, str | os.PathLike) else memory
        files = [text_file(each, memory_encoding, "memory_encoding") for each in paths]
        work = FileTranslator(own, asked, glossary, Memory.read(files, *own._direction))
        output = str(checked_path(target, "the target is a path"))
        reads = list(map(str, files))
        if isinstance(terms := options.get("glossary"), str | os.PathLike):
            reads.append(str(checked_path(terms, "a glossary is a path")))
        return work.to_file(file, output, reads, format, ignore_languages)

    def _prepared(
        self, options: Mapping[str, Any], n: int
    ) -> tuple["Translator", Options, Glossary | None]:
        check_names(options)
        given = {**options, "n_best": n}
        own = self._towards(given.pop("source_lang", None), given.pop("target_lang", None))
        terms, encoding = given.pop("glossary", None), given.pop("glossary_encoding", None)
        asked, glossary = translation_options(given), glossary_of(terms, encoding, own._direction)
        return own, own._complete(asked, glossary), glossary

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
        sources, targets = checked_lines(sources, "sources"), checked_lines(targets, "targets")
        if len(sources) != len(targets):
            raise UserError(f"there are {len(sources)} sources, but {len(targets)} targets.")
        own = self._towards(source_lang, target_lang)
        return list(own._score(sources, targets, own._complete(options), ("sources", "targets")))

    # The commands and validation call the next five methods. They take checked arguments, and
    # have an underscore because they are no part of the public API.

    def _complete(self, options: Options, glossary: Glossary | None = None) -> Options:
        """Add the model's search defaults, and refuse what its engine cannot do."""
        if options.sample and not self._model.engine.can_sample:
            raise UserError("CTranslate2 cannot repeat a sample from a seed. Use the torch engine.")
        if glossary is not None and not self._model.engine.can_force_phrases:
            raise UserError("CTranslate2 cannot hold to a glossary. Use the torch engine.")
        if glossary is not None and options.sample:
            raise UserError("a glossary's terms are placed by beam search, not by sampling.")
        return options.over(self._model.config.search, self._model.search_limits)

    def _segments(self, lines: Iterable[str], options: Options, first: int = 1) -> list[Segment]:
        """Number plain lines from `first`, and find their protected spans."""
        return self._checker.protection.segments(lines, options, first)

    def _translate(
        self,
        lines: Sequence[Segment],
        options: Options,
        glossary: Glossary | None = None,
        memory: Memory | None = None,
    ) -> list[NBest]:
        """Each line's translations, best first. A blank line gets one empty translation."""
        search = SentenceSearch(self._model, self._checker, options, glossary)
        repair = Repairer(search, lambda: self._placeholders).translate
        threads = self._model.engine.parallel_searches(options)
        of_sentences = reusing(memory, lambda sentences: in_threads(repair, sentences, threads))

        def of_lines(lines: Sequence[Segment]) -> list[NBest]:
            by_line = self._split(lines, options, glossary)
            found = iter(of_sentences([sentence for parts in by_line for _, sentence in parts]))
            return [
                search.join([next(found) for _ in parts], [gap for gap, _ in parts])
                for parts in by_line
            ]

        protection = self._checker.protection
        results = reusing(memory, with_choices(of_lines, protection, options))(lines)
        for line, n_best in zip(lines, results, strict=True):
            if missing := dict.fromkeys(text for each in n_best for text in each.missing):
                log.warning(f"Line {line.line:,}: the translation lacks {', '.join(missing)}")
        return results

    def _score(
        self, sources: list[str], targets: list[str], options: Options, names: tuple[str, str]
    ) -> Iterator[Translation]:
        """Score given pairs. All lines are checked first, so that no long job fails at its end."""
        model, sources = self._model, list(map(cleaned, sources))
        encoders = model.encode_sources, model.encode_targets
        for name, lines, encode in zip(names, (sources, targets), encoders, strict=True):
            encoded = (ids for chunk in chunked(lines, PAIRS_AT_ONCE) for ids in encode(chunk))
            for number, ids in enumerate(encoded, 1):
                _check_length(ids, f"{name}, line {number},")
        for start in range(0, len(sources), PAIRS_AT_ONCE):
            chunk = slice(start, start + PAIRS_AT_ONCE)
            scored = model.score(model.encode_sources(sources[chunk]), targets[chunk], options)
            segments = self._segments(sources[chunk], options)
            for source, target, scores in zip(segments, targets[chunk], scored, strict=True):
                found = self._checker.check(source, translation_of(target, scores), (), True)
                flags = self._checker.of_search(found, math.inf, is_given=True)
                yield replace(flagged(found, flags), text=normalise(target))

    def _attention(self, text: str, target: str | None) -> "Inspection":
        """The attention on one pair. Without a target, the model translates the text first."""
        from nmt.translation.attention import inspect

        model = self._model
        (source_ids,) = model.encode_sources([text])
        _check_length(source_ids, "the text", allow_empty=False)
        if target is None:
            ((best,),) = model.engine.search([Query(source_ids)], self._complete(Options()))
            target_ids = best.ids
        else:
            (target_ids,) = model.encode_targets([target])
            _check_length(target_ids, "the target", allow_empty=False)
        return inspect(model, (source_ids, target_ids), text, target)

    def _split(
        self, lines: Sequence[Segment], options: Options, glossary: Glossary | None
    ) -> list[list[Part]]:
        if not (options.split or options.protect):
            whole = (line.part(0, len(line.text)) for line in lines)
            return [[("", line)] if line.text else [] for line in whole]

        def find_terms(text: str) -> list[slice]:
            return [term.place for term in glossary.terms_in(text)] if glossary else []

        is_lower = self._checker.known.is_usually_lower_case
        splitter = Splitter(
            self._direction[0], options.split, options.protect, find_terms, is_lower
        )
        return [list(splitter.split(line)) for line in lines]

    def _towards(self, source_lang: str | None, target_lang: str | None) -> "Translator":
        """The translator for these languages, or else for this one's. It shares the engine."""
        source = self._loaded.language("source", source_lang or self._source_lang)
        target = self._loaded.language("target", target_lang or self._target_lang)
        if (source, target) == (self._source_lang, self._target_lang):
            return self
        return self._by_direction.setdefault(
            (source, target), Translator(self._loaded, source, target)
        )

    @cached_property
    def _model(self) -> LoadedModel:
        return self._loaded.towards(self._source_lang, self._target_lang)

    @property
    def _direction(self) -> Direction:
        return self._model.config.all_directions[0]

    @cached_property
    def _checker(self) -> Checker:
        known = KnownWords(self._model)
        return Checker(self._model, known, Protection(known))

    @cached_property
    def _placeholders(self) -> list[str]:
        return best_copied_numbers(self._model)


def _check_length(ids: list[int], name: str, *, allow_empty: bool = True) -> None:
    """Translation cuts a long sentence into parts, but a given pair must stay whole."""
    if not (ids or allow_empty):
        raise UserError(f"{name} is empty.")
    if len(ids) > MAX_SEGMENT_TOKENS:
        raise UserError(
            f"{name} has {len(ids):,} tokens, over the limit of {MAX_SEGMENT_TOKENS:,}. "
            "Give one sentence."
        )
