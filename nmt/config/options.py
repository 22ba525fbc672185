"""The options of one call to translate, which the commands and the Python API share."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

import regex
from pydantic import AfterValidator, Field, ValidationError
from pydantic.fields import FieldInfo

from nmt.config import settings
from nmt.config.section import Count, Fraction, Positive, Section, Text, describe_problem
from nmt.config.settings import MAX_BEAM, BeamSettings, Device, Encoding, EngineName, Seed
from nmt.system.errors import UserError

Checked = TypeVar("Checked", bound=Section)
Spelling = Callable[[str], str]  # gives an option's name as the user typed it: top_k, --top-k

_SAMPLING = {"temperature", "top_k", "top_p", "epsilon"}


def _check_pattern(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


class LoadOptions(Section):
    device: Device = "auto"
    precision: settings.EnginePrecision = "auto"
    engine: EngineName | None = None


class ReadOptions(Section):
    encoding: Encoding = "utf-8"
    glossary_encoding: Encoding = "utf-8"
    memory_encoding: Encoding = "utf-8"


class SearchLimits(Section):
    """What keeps a weak model's search from stopping early and from looping."""

    min_length_ratio: Annotated[float, Field(ge=0, le=100)] = Field(
        default=0.0,
        description="write at least X tokens for each of the source's (default: the model's)",
    )
    no_repeat_ngram: Annotated[int, Field(ge=0, lt=2**31)] | None = Field(
        default=None,
        description="let no run of N tokens occur twice; 0 allows any (default: the model's)",
    )


class SearchOptions(BeamSettings, SearchLimits):
    """What an engine is told. A field with a description is also an option of the commands."""

    n_best: Annotated[int, Field(ge=1, le=MAX_BEAM)] = 1
    batch_size: Count | None = None
    sample: bool = Field(
        default=False, description="draw each token; without --mbr, the next four imply it"
    )
    temperature: Positive = Field(
        default=1.0, description="under 1 favours likely tokens (default: 1)"
    )
    top_k: Count | None = Field(default=None, description="draw from the N likeliest tokens")
    top_p: Annotated[float, Field(gt=0, le=1)] = Field(
        default=1.0, description="draw from the fewest tokens whose probabilities add up to X"
    )
    epsilon: Fraction = Field(
        default=0.0, description="draw from the tokens whose probability is at least X"
    )
    seed: Seed = Field(default=1, description="for sampling (default: 1)")
    mbr: Annotated[int, Field(ge=2, le=MAX_BEAM)] | None = Field(
        default=None, description="minimum Bayes risk decoding among N candidates, such as 32"
    )
    mbr_metric: Text | None = Field(
        default=None, description="a plug-in's function to choose by (default: chrF)"
    )

    @property
    def shapes_sampling(self) -> bool:
        return not _SAMPLING.isdisjoint(self.model_fields_set)

    @classmethod
    def described(cls) -> dict[str, FieldInfo]:
        return {name: field for name, field in cls.model_fields.items() if field.description}

    def in_use(self) -> list[str]:
        """The names of the search's options that differ from their defaults."""
        return [
            name
            for name, field in SearchOptions.model_fields.items()
            if (getattr(self, name) or None) != (field.default or None)
        ]


class Options(SearchOptions):
    split: bool = True
    protect: bool = True
    keep: list[Annotated[str, AfterValidator(_check_pattern)]] = Field(default_factory=list)

    def over(self, defaults: BeamSettings, limits: SearchLimits | None = None) -> "Options":
        """These options, with the model's search defaults for those that were not given."""
        beam = 1 if self.sample else max(defaults.beam, self.n_best)
        given = self.model_dump(exclude_unset=True)
        if limits and not self.sample:  # samples are neither too short nor repetitive
            given = limits.model_dump() | given
        usual = defaults.model_dump(include=set(BeamSettings.model_fields))
        return Options.model_validate(usual | {"beam": beam} | given)


def checked(kind: type[Checked], given: Mapping[str, Any], spell: Spelling = str) -> Checked:
    """Check the given options, and raise a UserError for a bad one. None means not given."""
    try:
        return kind(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        raise UserError(spell(name) + describe_problem(problem, kind).removeprefix(name)) from None


def translation_options(given: Mapping[str, Any], spell: Spelling = str) -> Options:
    options = checked(Options, given, spell)
    named = options.model_fields_set
    if options.keep and not options.protect:
        raise UserError(f"{spell('keep')} protects text, but protection is turned off.")
    if options.mbr_metric and not options.mbr:
        raise UserError(f"{spell('mbr_metric')} chooses among candidates. Add {spell('mbr')}.")
    if options.mbr and (options.sample or options.n_best > 1):
        other = spell("sample" if options.sample else "n_best")
        raise UserError(f"{spell('mbr')} chooses one translation, so leave out {other}.")
    if options.mbr:
        return options
    if shaping := sorted(named & _SAMPLING):
        if "sample" in named and not options.sample:
            raise UserError(f"{spell(shaping[0])} shapes sampling, which is turned off.")
        options = options.model_copy(update={"sample": True})
    if "seed" in named and not options.sample:
        raise UserError(
            f"only sampling uses {spell('seed')}. Add {spell('sample')}, or leave it out."
        )
    if "beam" in named and options.sample and options.beam > 1:
        raise UserError(
            f"sampling keeps no beam, so leave out {spell('beam')}. "
            f"For several samples of each line, use {spell('n_best')}."
        )
    if "beam" in named and not options.sample and options.beam < options.n_best:
        raise UserError(
            f"{spell('n_best')}={options.n_best} needs a beam as wide, but "
            f"{spell('beam')}={options.beam}."
        )
    return options
