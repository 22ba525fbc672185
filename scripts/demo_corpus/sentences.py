"""Clauses and sentences, in German's three word orders: verb second, verb first and verb last."""

from dataclasses import dataclass
from random import Random

from scripts.demo_corpus import lexicon
from scripts.demo_corpus.lexicon import Verb
from scripts.demo_corpus.noun_phrases import (
    ACCUSATIVE,
    DATIVE,
    Phrase,
    being,
    place,
    subject,
    thing,
)

_PERSONS = ("first", "third", "plural")
_HAVE = ["habe", "hat", "haben"]


@dataclass(frozen=True)
class Predicate:
    finite: str  # the German verb that agrees with the subject
    prefix: str  # its separable prefix
    rest: str  # a participle or an infinitive
    english: str
    english_question: tuple[str, str]  # in a question, the words before and after the subject


@dataclass(frozen=True)
class Clause:
    subject: Phrase
    verb: Predicate
    middle: str  # the German objects and places, which stand before `verb.rest`
    english_tail: str

    def english(self) -> str:
        return f"{self.subject.english} {self.verb.english} {self.english_tail}"

    def english_question(self) -> str:
        before, after = self.verb.english_question
        return f"{before} {self.subject.english} {after} {self.english_tail}"

    def verb_second(self) -> str:
        verb = self.verb
        return f"{self.subject.german} {verb.finite} {self.middle} {verb.prefix}{verb.rest}"

    def verb_first(self) -> str:
        verb = self.verb
        return f"{verb.finite} {self.subject.german} {self.middle} {verb.prefix}{verb.rest}"

    def verb_last(self) -> str:
        verb = self.verb
        return f"{self.subject.german} {self.middle} {verb.rest} {verb.prefix}{verb.finite}"


def sentence_pair(random: Random) -> tuple[str, str]:
    kind = random.choices(
        ["plain", "time", "question", "reported", "after", "before"], [7, 3, 3, 3, 2, 2]
    )[0]
    main = _clause(random, short=kind in ("after", "before"))
    if kind == "plain":
        german = f"{main.verb_second()}."
        english = f"{main.english()}."
    elif kind == "question":
        german = f"{main.verb_first()}?"
        english = f"{main.english_question()}?"
    elif kind == "time":
        time, english_time = random.choice(lexicon.TIMES)
        german = f"{time} {main.verb_first()}."
        english = f"{main.english()} {english_time}."
    elif kind == "reported":
        speaker = subject(random)
        says = Clause(speaker, _present(random.choice(lexicon.REPORTING), speaker.person), "", "")
        german = f"{says.verb_second()}, dass {main.verb_last()}."
        english = f"{says.english()} that {main.english()}."
    else:
        conjunction, english_conjunction = random.choice(lexicon.CONJUNCTIONS)
        other = _clause(random, short=True)
        reason = f"{conjunction} {other.verb_last()}"
        english_reason = f"{english_conjunction} {other.english()}"
        if kind == "after":
            german = f"{main.verb_second()}, {reason}."
            english = f"{main.english()} {english_reason}."
        else:
            german = f"{reason}, {main.verb_first()}."
            english = f"{english_reason}, {main.english()}."
    return _tidy(german), _tidy(english)


def _clause(random: Random, short: bool) -> Clause:
    who = subject(random)
    kind = random.choices(
        ["alone", "being", "dative", "thing", "gift"],
        [6 if short else 2, 3, 2, 4, 0 if short else 2],
    )[0]
    if kind == "alone":
        verbs = lexicon.INTRANSITIVE
        objects = [] if short else [place(random)]
    elif kind == "being":
        verbs = lexicon.WITH_BEING
        objects = [being(random, ACCUSATIVE)]
    elif kind == "dative":
        verbs = lexicon.WITH_DATIVE
        objects = [being(random, DATIVE)]
    elif kind == "thing":
        verbs = lexicon.WITH_THING
        objects = [thing(random, ACCUSATIVE)]
        if not short and random.random() < 0.25:
            objects.append(place(random))
    else:
        verbs = lexicon.WITH_RECEIVER
        objects = [being(random, DATIVE), thing(random, ACCUSATIVE)]
    middle = " ".join(each.german for each in objects)
    english = [each.english for each in objects]
    tail = " to ".join(reversed(english)) if kind == "gift" else " ".join(english)
    return Clause(who, _predicate(random, random.choice(verbs), who.person), middle, tail)


def _predicate(random: Random, verb: Verb, person: str) -> Predicate:
    tense = random.choices(["present", "perfect", "modal"], [3, 1, 1])[0]
    form = _PERSONS.index(person)
    if tense == "present":
        return _present(verb, person)
    if tense == "perfect":
        finite = _HAVE[form]
        rest = verb.participle
        helper = "has" if person == "third" else "have"
        english = verb.english_participle
    else:
        modal = random.choice(lexicon.MODALS)
        finite = modal[form]
        rest = verb.infinitive.replace("|", "")
        helper = modal[3]
        english = verb.english
    return Predicate(finite, "", rest, f"{helper} {english}", (helper, english))


def _present(verb: Verb, person: str) -> Predicate:
    prefix, _, stem = verb.infinitive.rpartition("|")
    finite = [stem.removesuffix("n"), verb.third_person, stem][_PERSONS.index(person)]
    if person == "third":
        return Predicate(finite, prefix, "", verb.english_third_person, ("does", verb.english))
    return Predicate(finite, prefix, "", verb.english, ("do", verb.english))


def _tidy(sentence: str) -> str:
    sentence = " ".join(sentence.split())
    for mark in ",.?":
        sentence = sentence.replace(f" {mark}", mark)
    return sentence[0].upper() + sentence[1:]
