"""Getting required terms into a translation: by constrained search, or else by substitution.

Constrained search cannot place a term that the model finds unlikely everywhere. The model keeps
its own word, and adds the term where that costs least. Such a term replaces that word instead.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import regex

from nmt.config.options import Options
from nmt.config.settings import MAX_SEGMENT_TOKENS
from nmt.corpus.pairs import Pair
from nmt.search.query import Hypothesis, Phrase, Query
from nmt.text.languages import is_word_character, is_written_without_spaces
from nmt.text.unknown import spell_unknown
from nmt.translation.alignment import Evidence, SentencePair, best_cut, best_run, word_evidence
from nmt.translation.loaded_model import LoadedModel
from nmt.translation.result import Flag, Translation, flagged, listed, translation_of
from nmt.translation.terms.glossary import Term, capitalised, lacking, occurrences, with_their_case

# Costs and evidence are log-probabilities, in nats.
_GREATEST_COST = 8.0  # if forcing a sentence's terms costs more, they are substituted
_UNSPELLABLE_COST = 12.0  # a term that costs more after its first token is never forced
_MOST_FORCED_TOKENS = 32  # in a sentence, since each adds a beam
_LEAST_EVIDENCE = 1.5  # if no word has this much, the model has left the term out
# A neighbour belongs to the term's translation if it has this share of the best word's evidence.
_NEIGHBOURS_SHARE = 0.5
_RUNNERS_UP = 6
_SHORTEST_PART = 4  # of a compound, in letters
_SENTENCE_MARKS = set(".,;:!?")  # a term never takes the place of one
_AFTER_AN_ELISION = regex.compile(r"(?<=\p{L})['’](?!s\b)\p{L}")  # the place after the d of d'une
_AFTER_A_CLOSING_MARK = regex.compile(r'(?<=\S["”»)])(?!\w)')
_GUESSED = Flag("unsure", "The model left out a term, a name or the like, so its place is a guess.")

Found = list[list[Translation]]  # an n-best list for each source


class Source(NamedTuple):
    """A text that fits the model, with the terms that its translation must hold."""

    text: str
    query: Query
    terms: list[Term]


def place_terms(
    model: LoadedModel, sources: list[Source], hypotheses: list[list[Hypothesis]], options: Options
) -> Found:
    """Decode the hypotheses of a free search, and mend those that lack a term."""
    n_bests = _decoded(model, sources, hypotheses)
    can_force = model.engine.can_force_phrases and not options.sample
    for mend in [_force, substitute] if can_force else [substitute]:
        if faulty := [
            n for n, some in enumerate(n_bests) if any(translation.missing for translation in some)
        ]:
            mended = mend(
                model, [sources[n] for n in faulty], [n_bests[n] for n in faulty], options
            )
            for n, translations in zip(faulty, mended, strict=True):
                n_bests[n] = translations
    return n_bests


def runners_up(
    model: LoadedModel, source: Source, best: Hypothesis, options: Options
) -> Iterator[Translation]:
    """The search's other hypotheses, best first. They are decoded on demand, and never mended."""
    others = (Hypothesis.scored(*ended, options.length_penalty) for ended in best.runners_up)
    for hypothesis in sorted(others, key=lambda other: -other.score)[
        1 : _RUNNERS_UP + options.n_best
    ]:
        yield _checked(model, source, model.decode(hypothesis.ids), hypothesis)


def _decoded(model: LoadedModel, sources: list[Source], by_source: list[list[Hypothesis]]) -> Found:
    return [
        [
            _checked(model, source, model.decode(hypothesis.ids), hypothesis)
            for hypothesis in hypotheses
        ]
        for source, hypotheses in zip(sources, by_source, strict=True)
    ]


def _checked(model: LoadedModel, source: Source, text: str, scored: Hypothesis) -> Translation:
    known = " ".join([source.text, *(term.translation for term in source.terms)])
    text, guessed = spell_unknown(text, known, model.tokenizer, model.config.target_lang)
    if source.terms and model.config.preprocessing != "none":
        text = with_their_case(text, source.terms)
    missing = tuple(lacking(text, source.terms)) if source.terms else ()
    translation = translation_of(text, scored, missing)
    if not guessed:
        return translation
    reason = f"The model lacks a character of {listed(guessed)}. Check the spelling."
    return flagged(translation, [Flag("unsure", reason)])


def _ranked(translations: list[Translation]) -> list[Translation]:
    by_text = {translation.text: translation for translation in translations}
    return sorted(
        by_text.values(), key=lambda translation: (bool(translation.missing), -translation.score)
    )


def _force(model: LoadedModel, sources: list[Source], n_bests: Found, options: Options) -> Found:
    """Search again with the terms as constraints, and keep what does not cost too much."""
    entries = {(source.text[place], text) for source in sources for place, text in source.terms}
    unspellable = _unspellable(model, sorted(entries))
    queries = {}
    for n, (text, query, terms) in enumerate(sources):
        least = min(translation.log_probability for translation in n_bests[n]) - _GREATEST_COST
        query = replace(query, phrases=_phrases(model, terms), least_log_probability=least)
        lacks = {(text[place], term) for place, term in terms if term in n_bests[n][0].missing}
        # Forcing is slow, and a placeholder needs no grammar around it.
        has_words = not all(source == term and term.isdigit() for source, term in lacks)
        if has_words and query.required_tokens <= _MOST_FORCED_TOKENS and not lacks & unspellable:
            queries[n] = query
    if not queries:
        return n_bests
    hypotheses = model.engine.search(list(queries.values()), options)
    chosen = [sources[n] for n in queries]
    free = [n_bests[n][0] for n in queries]
    forced = _decoded(model, chosen, hypotheses)
    own_words = _own_words(model, chosen, free, options)
    for n, translations, words in zip(queries, forced, own_words, strict=True):
        # If the model's own word for a term is still there, the term was only added beside it.
        count = partial(_count_outside_terms, terms=sources[n].terms)
        had = {word: count(word, n_bests[n][0].text) for word in words}
        complete = [
            translation
            for translation in translations
            if not translation.missing
            and all(not had[w] or count(w, translation.text) < had[w] for w in had)
        ]
        if complete:
            n_bests[n] = _ranked([*complete, *n_bests[n]][: options.n_best])
    return n_bests


def _own_words(
    model: LoadedModel, sources: list[Source], translations: list[Translation], options: Options
) -> list[list[str]]:
    """For each source, the words that the model chose for the terms that its translation lacks."""
    questions = [
        (n, pair, term.place)
        for n, (source, translation) in enumerate(zip(sources, translations, strict=True))
        if (pair := SentencePair(model, source.text, translation.text)).can_be_scored
        for term in source.terms
        if term.translation in translation.missing
    ]
    alone = _translated_alone(model, [pair.source[place] for _, pair, place in questions], options)
    words: list[list[str]] = [[] for _ in sources]
    evidence = word_evidence(model, [(pair, place) for _, pair, place in questions])
    for (n, pair, place), of_term in zip(questions, evidence, strict=True):
        if (word := alone[pair.source[place]]) and word in pair.translation.lower():
            words[n].append(word)
        elif max(of_term, default=0) >= _LEAST_EVIDENCE:
            words[n].append(pair.translation[pair.words[of_term.index(max(of_term))]].lower())
    return words


def _translated_alone(model: LoadedModel, terms: list[str], options: Options) -> dict[str, str]:
    """The model's word for each term on its own, in lower case. Empty unless it is a long word."""
    terms = [term for term in dict.fromkeys(terms) if not term.isdigit()]
    greedy = {"beam": 1, "n_best": 1, "sample": False}
    queries = [Query(ids[:MAX_SEGMENT_TOKENS]) for ids in model.encode_sources(terms)]
    results = model.engine.search(queries, options.model_copy(update=greedy)) if terms else []
    texts = (model.decode(best.ids).strip(".").lower() for (best,) in results)
    words = (text if text.isalpha() and len(text) >= _SHORTEST_PART else "" for text in texts)
    return defaultdict(str, zip(terms, words, strict=True))


def _count_outside_terms(word: str, text: str, terms: Sequence[Term]) -> int:
    for term in terms:
        text = text.lower().replace(term.translation.lower(), "\0")
    return text.count(word) if len(word) >= _SHORTEST_PART else len(occurrences(word, text))


def _phrases(model: LoadedModel, terms: Sequence[Term]) -> tuple[Phrase, ...]:
    phrases = []
    language = model.config.target_lang
    for text, count in Counter(term.translation for term in terms).items():
        ids, opening_ids = model.encode_targets([text, capitalised(text)])
        if is_written_without_spaces(language):
            ids = model.tokenizer.encode_unspaced(model.preprocess(text, language))
        phrases.append(Phrase(ids, opening_ids, is_word_character(text[-1]), count))
    return tuple(phrases)


def _unspellable(model: LoadedModel, entries: Sequence[Pair]) -> set[Pair]:
    """The terms whose translation the model cannot finish even when given its first token."""
    sources, targets = zip(*entries, strict=True)
    pairs = zip(model.encode_sources(sources), model.encode_targets(targets), strict=True)
    fitting = [(a[:MAX_SEGMENT_TOKENS], b[:MAX_SEGMENT_TOKENS]) for a, b in pairs]
    scores = zip(entries, model.engine.score(fitting, None), strict=True)
    return {entry for entry, log_probs in scores if -sum(log_probs[1:-1]) > _UNSPELLABLE_COST}


def substitute(
    model: LoadedModel, sources: list[Source], n_bests: Found, options: Options
) -> Found:
    """Write each missing term over its aligned words. The new texts are scored and ranked again."""
    pairs = {
        (n, rank): pair
        for n, source in enumerate(sources)
        for rank, translation in enumerate(n_bests[n])
        if translation.missing
        and (pair := SentencePair(model, source.text, translation.text)).can_be_scored
    }
    absent = {
        (n, rank): [
            term for term in sources[n].terms if term.translation in n_bests[n][rank].missing
        ]
        for n, rank in pairs
    }
    questions = [(pairs[key], term.place) for key, terms in absent.items() for term in terms]
    evidence = iter(word_evidence(model, questions))
    alone = _translated_alone(model, [pair.source[place] for pair, place in questions], options)
    rewritten = [
        _rewritten(pair, sources[n].terms, [(t, next(evidence)) for t in absent[n, rank]], alone)
        for (n, rank), pair in pairs.items()
    ]
    texts = [text for text, _ in rewritten]
    scores = model.score((sources[n].query.source for n, _ in pairs), texts, options)
    for (n, rank), (text, flags), scored in zip(pairs, rewritten, scores, strict=True):
        n_bests[n][rank] = flagged(_checked(model, sources[n], text, scored), flags)
    return n_bests if options.sample else list(map(_ranked, n_bests))


def _rewritten(
    pair: SentencePair,
    terms: Sequence[Term],
    absent: list[tuple[Term, Evidence]],
    alone: dict[str, str],
) -> tuple[str, list[Flag]]:
    """The translation with the absent terms in it. A term with no aligned word is inserted."""
    text = pair.translation
    words = pair.words
    owed = lacking(pair.translation, terms)
    present = (place for term in terms for place in occurrences(term.translation, text))
    taken = {word for place in present for word in pair.words_over(place)}
    marks = {n for n, word in enumerate(words) if text[word] in _SENTENCE_MARKS}
    edits = []
    flags = []
    for term, evidence in sorted(absent, key=lambda item: -_strength(item[1], taken)):
        if not owed[term.translation]:
            continue
        owed[term.translation] -= 1
        rendering = alone[pair.source[term.place]]
        copies = (
            _copy_of(text, pair, taken) for text in (rendering, rendering.capitalize()) if text
        )
        run = _copy_of(pair.source[term.place], pair, taken) or _translation_of(
            evidence, taken | marks
        )
        if compound := _in_compound(rendering, term, pair, taken):
            word, new_text = compound
            edits.append((words[word].start, words[word].stop, new_text))
            taken.add(word)
        elif (run := run or max(copies, default=[])) and not _splits_an_elision(run, pair):
            edits.append((words[run[0]].start, words[run[-1]].stop, term.translation))
            taken.update(run)
        else:
            before = pair.evidence(slice(0, term.place.start))
            cut = best_cut(before, [n for n in pair.cuts if not {n - 1, n} <= taken])
            place = words[cut - 1].stop if cut else 0
            has_sign = cut and not term.translation[0].isalnum() and text[place - 1].isascii()
            space = " " * bool(has_sign or _AFTER_A_CLOSING_MARK.match(text, place))
            edits.append((place, place, space + term.translation))
            flags = [_GUESSED]
    result = ""
    end = 0
    for start, stop, term_text in sorted(edits, key=lambda edit: edit[:2]):
        result = _followed_by(result, text[end:start])
        result = _followed_by(result, term_text if result else capitalised(term_text))
        end = stop
    return _followed_by(result, text[end:]), flags


def _splits_an_elision(run: list[int], pair: SentencePair) -> bool:
    edges = pair.words[run[0]].start, pair.words[run[-1]].stop
    return any(_AFTER_AN_ELISION.match(pair.translation, edge) for edge in edges)


def _in_compound(
    rendering: str, term: Term, pair: SentencePair, taken: set[int]
) -> tuple[int, str] | None:
    """A compound that holds the model's own word, and that compound with the term: Akte-Namen."""
    for n, word in enumerate(pair.translation[place] for place in pair.words):
        parts = (
            regex.split(regex.escape(rendering), word, 1, flags=regex.IGNORECASE)
            if rendering
            else []
        )
        if len(parts) == 2 and n not in taken and max(map(len, parts)) >= _SHORTEST_PART:
            head, tail = (part if len(part) >= _SHORTEST_PART else "" for part in parts)
            tail = tail.capitalize() if word[0].isupper() else tail
            return n, "-".join(filter(None, [head, term.translation, tail]))
    return None


def _copy_of(text: str, pair: SentencePair, taken: set[int]) -> list[int]:
    """The words that spell this text, as when the model copies a name."""
    copies = occurrences(text, pair.translation)
    runs = (pair.words_over(copy) for copy in copies)
    return next((run for run in runs if taken.isdisjoint(run)), [])


def _translation_of(evidence: Evidence, taken: set[int]) -> list[int]:
    if (strength := _strength(evidence, taken)) < _LEAST_EVIDENCE:
        return []
    free = [n for n in range(len(evidence)) if n not in taken]
    return list(best_run(evidence, free, _NEIGHBOURS_SHARE * strength))


def _strength(evidence: Evidence, taken: set[int]) -> float:
    return max((value for n, value in enumerate(evidence) if n not in taken), default=0.0)


def _followed_by(text: str, more: str) -> str:
    needs_space = is_word_character(text[-1:]) or text.endswith(tuple(",.;:!?"))
    return text + " " * (needs_space and is_word_character(more[:1])) + more
