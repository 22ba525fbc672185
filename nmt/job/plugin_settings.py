"""What a run stores about the plug-ins' parts that its settings name."""

from nmt.config.parts import EVERY_KIND, plugin_parts
from nmt.config.request import Values, flatten, values_of
from nmt.config.settings import Settings
from nmt.system.errors import UserError
from nmt.system.plugins import checksum_of_part


def default_arguments(settings: Settings) -> Values:
    """The arguments that were left out. A run stores them, so that a new default changes no run."""
    values = values_of(settings)
    defaults: Values = {}
    for kind, name in plugin_parts(values).items():
        defaults |= flatten(kind.default_arguments(name), f"{kind.arguments_setting}.")
    return {key: value for key, value in defaults.items() if key not in values}


def check_parts(settings: Settings) -> None:
    """Refuse a part that is not loaded, and an argument for which there is no plug-in's part."""
    values = values_of(settings)
    named = plugin_parts(values)
    for kind, name in named.items():
        kind.find(name)
    for kind in (kind for kind in EVERY_KIND if kind not in named):
        name = str(values.get(kind.setting))
        keys = [key for key in values if key.startswith(f"{kind.arguments_setting}.")]
        if keys and not kind.built_in.get(name):
            raise UserError(f"{keys[0]} is an argument, but {kind.setting}={name} takes none.")


def plugin_checksums(settings: Settings) -> dict[str, str]:
    """By the name of each plug-in's part that the settings use."""
    return {name: checksum_of_part(name) for name in plugin_parts(values_of(settings)).values()}
