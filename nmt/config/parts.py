"""The parts that a setting names: one table for each kind, which plug-ins join.

A table gives each built-in part's place as text, so that checking a name needs no torch.
"""

import inspect
import math
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, JsonValue, TypeAdapter, ValidationError

from nmt.config.section import did_you_mean
from nmt.system.errors import UserError
from nmt.system.plugins import find_in_plugin

Arguments = Annotated[dict[str, JsonValue], BeforeValidator(lambda value: value or {})]

_SCALARS = (bool, int, float, str)
_NOT_FINITE = (math.inf, -math.inf)


def is_plugin(name: object) -> bool:
    """Whether the name has the form `module.name`."""
    words = name.split(".") if isinstance(name, str) else []
    return len(words) > 1 and all(map(str.isidentifier, words))


@dataclass(frozen=True, eq=False)
class Parts:
    setting: str
    arguments_setting: str
    built_in: Mapping[str, str]
    positional: tuple[str, ...]  # what each part is called with
    keywords: tuple[str, ...] = ()  # what each part is called with by name
    offered: tuple[str, ...] = ()  # what a part gets if it has a parameter of this name
    base: str | None = None  # the class that a plug-in must derive from

    @property
    def validator(self) -> AfterValidator:
        return AfterValidator(self.check_name)

    def check_name(self, name: str) -> str:
        if name not in self.built_in and not is_plugin(name):
            choices = "or " * bool(self.built_in) + "a plug-in's part as module.name"
            hint = did_you_mean(name, self.built_in)
            raise ValueError(f"should be {', '.join([*self.built_in, choices])}.{hint}")
        return name

    def find(self, name: str) -> Callable[..., Any]:
        if name in self.built_in:
            return pkgutil.resolve_name(self.built_in[name])
        part = find_in_plugin(self.setting, name)
        if self.base and not (
            inspect.isclass(part) and issubclass(part, pkgutil.resolve_name(self.base))
        ):
            base = self.base.replace(":", ".")
            raise UserError(f"{self.setting}={name} should be a subclass of {base}.")
        return part

    def bind(self, name: str, arguments: Mapping[str, Any], **offers: Any) -> Callable[..., Any]:
        """The part with its own arguments, and with those offers that it has parameters for."""
        part = self.find(name)
        signature = inspect.signature(part)
        taken = {key: offers[key] for key in offers.keys() & signature.parameters.keys()}
        keywords = taken | self._typed(arguments, signature)
        self._check_call(name, signature, keywords)
        return partial(part, **keywords)

    def takes(self, name: str, parameter: str) -> bool:
        return parameter in inspect.signature(self.find(name)).parameters

    def default_arguments(self, name: str) -> dict[str, Any]:
        """The defaults of the part's own arguments, as far as a setting can hold them."""
        parameters = list(inspect.signature(self.find(name)).parameters.values())
        defaults = {}
        for parameter in parameters[len(self.positional) :]:
            value = parameter.default
            items = value if isinstance(value, tuple | list) else [value]
            is_plain = all(type(item) in _SCALARS and item not in _NOT_FINITE for item in items)
            if is_plain and parameter.name not in (*self.keywords, *self.offered):
                defaults[parameter.name] = list(value) if items is value else value
        return defaults

    def _typed(self, arguments: Mapping[str, Any], signature: inspect.Signature) -> dict[str, Any]:
        """Give each argument its parameter's type, since YAML reads 1e-3 as text."""
        typed = dict(arguments)
        for key in typed.keys() & signature.parameters.keys():
            parameter = signature.parameters[key]
            kind = parameter.annotation
            if kind not in _SCALARS:
                kind = type(parameter.default)
                kind = int | float if kind is int else kind
            if typed[key] is None or kind not in (*_SCALARS, tuple, int | float):
                continue
            try:
                typed[key] = TypeAdapter(kind).validate_python(typed[key])
            except ValidationError as error:
                reason = error.errors()[-1]["msg"].replace("Input should", "should")
                raise UserError(f"{self.arguments_setting}.{key}={typed[key]}: {reason}.") from None
        return typed

    def _check_call(
        self, name: str, signature: inspect.Signature, keywords: dict[str, Any]
    ) -> None:
        try:
            signature.bind(*self.positional, **dict.fromkeys(self.keywords), **keywords)
        except TypeError as error:
            given = [*self.positional, *(f"{key}=..." for key in (*self.keywords, *keywords))]
            raise UserError(
                f"{self.setting}={name} is called as {name}({', '.join(given)}), but it takes "
                f"({', '.join(signature.parameters)}): {error}. Its own arguments are set as "
                f"{self.arguments_setting}.NAME=VALUE."
            ) from None


MODELS = Parts(
    "model.name",
    "model.args",
    {
        "transformer": "nmt.models.transformer:Transformer",
        "rnn": "nmt.models.recurrent:FixedVectorModel",
        "rnn_attention": "nmt.models.recurrent:AttentionModel",
    },
    positional=("shape", "vocab_size"),
    base="nmt:TranslationModel",
)
ATTENTION_SCORES = Parts(
    "model.attention",
    "model.attention_args",
    {
        "scaled_dot": "nmt.models.scores:ScaledDot",
        "dot": "nmt.models.scores:Dot",
        "additive": "nmt.models.scores:Additive",
        "cosine": "nmt.models.scores:Cosine",
    },
    positional=("heads", "d_k"),
    offered=("kind",),
    base="torch.nn:Module",
)
FEED_FORWARDS = Parts(
    "model.feed_forward",
    "model.feed_forward_args",
    {
        "relu": "nmt.models.feed_forward:FeedForward",
        "swiglu": "nmt.models.feed_forward:GatedFeedForward",
        "swish": "nmt.models.feed_forward:Swish",
        "gelu": "nmt.models.feed_forward:Gelu",
        "geglu": "nmt.models.feed_forward:GatedGelu",
    },
    positional=("d_model", "d_ff"),
    base="torch.nn:Module",
)
LOSSES = Parts(
    "train.loss",
    "train.loss_args",
    {"cross_entropy": "nmt.training.loss:cross_entropy"},
    positional=("logits", "targets"),
    offered=("label_smoothing",),
)
OBJECTIVES = Parts(
    "train.objective",
    "train.objective_args",
    {},
    positional=("model", "batch"),
    offered=("loss",),
)
OPTIMISERS = Parts(
    "optim.name",
    "optim.args",
    {
        "adam": "nmt.training.optimisers:adam",
        "relative_adam": "nmt.training.optimisers:RelativeAdam",
        "muon": "nmt.training.optimisers:muon_with_adam",
    },
    positional=("parameters",),
    keywords=("lr", "weight_decay"),
    offered=("settings", "model", "runtime"),
    base="torch.optim:Optimizer",
)
SCHEDULES = Parts(
    "optim.schedule",
    "optim.schedule_args",
    {
        "inverse_sqrt": "nmt.training.schedules:inverse_sqrt",
        "linear": "nmt.training.schedules:linear",
        "cosine": "nmt.training.schedules:cosine",
    },
    positional=("step", "progress"),
    offered=("warmup_steps", "first_step", "first_factor"),
)
METRICS = Parts(
    "train.select_by",
    "train.select_by_args",
    dict.fromkeys(["bleu", "chrf", "chrfpp", "perplexity"], ""),  # validation has these itself
    positional=("sources", "hypotheses", "references"),
)
EVERY_KIND = [
    MODELS,
    ATTENTION_SCORES,
    FEED_FORWARDS,
    LOSSES,
    OBJECTIVES,
    OPTIMISERS,
    SCHEDULES,
    METRICS,
]


def plugin_parts(values: Mapping[str, Any]) -> dict[Parts, str]:
    """The plug-ins' parts that these flat settings name."""
    return {
        kind: values[kind.setting] for kind in EVERY_KIND if is_plugin(values.get(kind.setting))
    }
