"""Noun phrases, which German declines by case, gender and number."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from scripts.demo_corpus import lexicon
from scripts.demo_corpus.lexicon import Noun

NOMINATIVE, ACCUSATIVE, DATIVE = range(3)

# Keys are genders, with "p" for the plural. Values list the cases in order; "-" is no ending.
_DEFINITE = {"m": "der den dem", "f": "die die der", "n": "das das dem", "p": "die die den"}
_EIN_ENDINGS = {"m": "- en em", "f": "e e er", "n": "- - em", "p": "e e en"}
_WEAK_ENDINGS = {"m": "e en en", "f": "e e en", "n": "e e en", "p": "en en en"}
_MIXED_ENDINGS = {"m": "er en en", "f": "e e en", "n": "es es en", "p": "en en en"}
_POSSESSIVES = [("mein", "my"), ("dein", "your"), ("unser", "our"), ("sein", "his")]


@dataclass(frozen=True)
class Phrase:
    german: str
    english: str
    person: str = "third"  # what a verb agrees with: first, third or plural


_PRONOUNS = [Phrase("ich", "I", "first"), Phrase("er", "he"), Phrase("wir", "we", "plural")]


def subject(random: Random) -> Phrase:
    return random.choice(_PRONOUNS) if random.random() < 0.25 else being(random, NOMINATIVE)


def being(random: Random, case: int) -> Phrase:
    return _noun_phrase(random, lexicon.BEINGS, lexicon.BEING_ADJECTIVES, case)


def thing(random: Random, case: int) -> Phrase:
    return _noun_phrase(random, lexicon.THINGS, lexicon.THING_ADJECTIVES, case)


def place(random: Random) -> Phrase:
    german, english = random.choice(lexicon.PREPOSITIONS)
    where = _noun_phrase(random, lexicon.PLACES, lexicon.THING_ADJECTIVES, DATIVE)
    return Phrase(
        f"{german} {where.german}".replace("in dem ", "im "), f"{english} {where.english}"
    )


def _noun_phrase(
    random: Random, nouns: Sequence[Noun], adjectives: Sequence[tuple[str, str]], case: int
) -> Phrase:
    noun = random.choice(nouns)
    is_plural = random.random() < 0.3
    gender = "p" if is_plural else noun.gender
    german, english = (
        (noun.plural, noun.english_plural) if is_plural else (noun.singular, noun.english)
    )
    if is_plural and case == DATIVE and not german.endswith(("n", "s")):
        german += "n"

    is_definite = random.random() < 0.55
    if random.random() < 0.3:
        adjective, english_adjective = random.choice(adjectives)
        ending = _form(_WEAK_ENDINGS if is_definite else _MIXED_ENDINGS, gender, case)
        german = f"{adjective}{ending} {german}"
        english = f"{english_adjective} {english}"

    if is_definite:
        article = _form(_DEFINITE, gender, case)
        english_article = "the"
    else:
        indefinite = ("ein", "an" if english[0] in "aeiou" else "a")
        is_owned = is_plural or random.random() < 0.4
        article, english_article = random.choice(_POSSESSIVES) if is_owned else indefinite
        article += _form(_EIN_ENDINGS, gender, case)
    person = "plural" if is_plural else "third"
    return Phrase(f"{article} {german}", f"{english_article} {english}", person)


def _form(table: dict[str, str], gender: str, case: int) -> str:
    return table[gender].split()[case].strip("-")
