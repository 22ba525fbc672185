"""Text in capitals is translated in the letter case that the model knows, and gets them back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import regex

from nmt.text.languages import WORD_CHARACTER
from nmt.text.segments import Segment
from nmt.text.spans import Span
from nmt.translation.alignment import SentencePair, best_run
from nmt.translation.loaded_model import LoadedModel
from nmt.translation.result import NBest, Translate, Translation
from nmt.translation.task import Task
from nmt.translation.terms.glossary import Term, occurrences, required_terms

_WORD = regex.compile(rf"(?<!{WORD_CHARACTER})[\p{{LC}}\p{{M}}]++(?!{WORD_CHARACTER})")
_IN_CAPITALS = regex.compile(r"\p{Lu}{4}")  # a shorter word is likelier an acronym
_TAG_IN_WORD = regex.compile(r"\p{L}\0++\p{L}")
_LABEL_ENDING = regex.compile(r"(?r)(?:::|[:：…]|\.\.\.)")
_NO_ENDING = regex.compile(r"(?<=\w)\.?$")
_FEWEST_TITLE_WORDS = 3
_MOST_RESTORED_WORDS = 10


@dataclass(frozen=True)
class Recased:
    sentence: Segment  # as the model should see it
    is_upper: bool = False
    upper_words: tuple[int, ...] = ()  # where only some words were in capitals, their indices


def restore_case(sentences: Sequence[Segment], task: Task, proceed: Translate) -> list[NBest]:
    if not task.options.protect:
        return proceed(sentences)
    sources = [recased(sentence, task) for sentence in sentences]
    results = proceed([source.sentence for source in sources])
    return list(map(partial(_as_given, task), sources, results))


def _as_given(task: Task, source: Recased, n_best: NBest) -> NBest:
    """Restore the source's capitals and ending. That can make two translations equal."""
    terms = required_terms(source.sentence, task.glossary)
    if source.is_upper or source.upper_words:
        n_best = [with_capitals(source, translation, task.model, terms) for translation in n_best]
    n_best = [_with_ending(source.sentence, translation) for translation in n_best]
    if len(n_best) == 1 or task.options.sample:
        return n_best
    texts = [translation.text for translation in n_best]
    return [
        translation for n, translation in enumerate(n_best) if texts.index(translation.text) == n
    ]


def _with_ending(sentence: Segment, translation: Translation) -> Translation:
    """Keep a label's final colon or ellipsis, which a model of whole sentences drops."""
    text = sentence.blanked("\0", " ").rstrip()
    if not (
        (ending := _LABEL_ENDING.match(text))
        and translation.text.endswith(tags := sentence.text[len(text) :])
    ):
        return translation
    words = _NO_ENDING.sub(ending[0].replace("：", ":"), translation.text.removesuffix(tags), 1)
    return replace(translation, text=words + tags)


def recased(sentence: Segment, task: Task) -> Recased:
    """Recase a sentence that is all in one case or in title case, and single words in capitals."""
    text = sentence.blanked()
    is_upper = text.upper() == text.replace("ß", "SS")
    is_uniform = text.islower() or text.istitle()
    known = task.checker.known
    sees_case = task.model.config.preprocessing == "none"
    if not (sees_case and (is_upper or is_uniform or _IN_CAPITALS.search(text))):
        return Recased(sentence)
    words = _WORD.findall(text)
    is_uniform &= len(words) >= _FEWEST_TITLE_WORDS
    odd = [word for word in words[is_uniform:] if not known.has_seen(word) and known.knows(word)]
    if not (is_upper or is_uniform):
        # A word that the targets have too may be a keyword, which the model copies as it is.
        odd = [word for word in odd if word.isupper() and _IN_CAPITALS.match(word)]
        odd = [word for word in odd if not known.is_target_word(word)]
    elif not is_upper:  # `uname` is no misspelling of `UNAME`
        odd = [word for word in odd if not known.usual_form(word).isupper()]
    if not odd or (not is_upper and _TAG_IN_WORD.search(text)):
        return Recased(sentence)
    changed = (
        word
        for word in (words if is_upper else odd)
        if not (task.glossary and word in task.glossary)
    )
    forms = {word: known.usual_form(word) for word in changed}
    is_first = words[0][0].isupper()

    def usual(word: regex.Match[str]) -> str:
        nonlocal is_first
        form = forms.get(word[0], word[0])
        starts = is_first
        is_first = False
        return form[0].title() + form[1:] if starts else form

    indices = () if is_upper or is_uniform else (n for n, w in enumerate(words) if w in forms)
    upper_words = tuple(indices)[:_MOST_RESTORED_WORDS]
    return Recased(sentence.rewritten(lambda part: _WORD.sub(usual, part)), is_upper, upper_words)


def with_capitals(
    source: Recased, translation: Translation, model: LoadedModel, terms: Sequence[Term]
) -> Translation:
    """Put the translation, or the words that translate the recased ones, in capitals again."""
    sentence = source.sentence
    text = translation.text
    if source.is_upper:
        kept = {regex.escape(span.text) for span in sentence.spans}
        copies = (match for pattern in kept for match in regex.finditer(pattern, text))
        segment = Segment(text).protecting([Span(*copy.span(), copy[0]) for copy in copies])
        return replace(translation, text=segment.rewritten(str.upper).text)
    return replace(translation, text=_with_upper_words(source, text, model, terms))


def _with_upper_words(source: Recased, text: str, model: LoadedModel, terms: Sequence[Term]) -> str:
    if not source.upper_words:
        return text
    sentence = source.sentence
    words = [w for n, w in enumerate(_WORD.finditer(sentence.blanked())) if n in source.upper_words]
    written = {term.place.start: term.translation for term in terms}
    places = list[tuple[int, int]]()
    translated = list[slice]()
    for word in words:
        expected = written.get(word.start(), word[0])  # a copy or a term needs no alignment
        earlier = len(occurrences(word[0], sentence.text[: word.start()]))
        copies = occurrences(expected, text)[earlier : earlier + 1]
        if not copies:
            translated.append(slice(*word.span()))
        elif not any(expected in span.text for span in sentence.spans):
            places.append((copies[0].start, copies[0].stop))
    if translated and not sentence.spans:
        pair = SentencePair(model, sentence.text, text)
        for held in translated if pair.can_be_scored else ():
            run = best_run(pair.evidence(held), range(len(pair.words)), least=1.0)
            places += [(pair.words[n].start, pair.words[n].stop) for n in run]
    for start, stop in sorted(set(places), reverse=True):
        text = text[:start] + text[start:stop].upper() + text[stop:]
    return text
