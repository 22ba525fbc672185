"""Language codes and names, as people write them."""

from babel import Locale, localedata
from babel.core import get_global


def base_language(code: str) -> str:
    """Reduce `zh-CN`, `zho` and `ZH` to `zh`. An unknown code stays as it is, in lower case."""
    language = code.strip().lower().replace("_", "-").split("-")[0]
    return str(get_global("language_aliases").get(language, language)).split("_")[0]


def language_names(code: str) -> set[str]:
    """The language's names in English and in itself, case-folded."""
    language = base_language(code)
    locales = ["en", language] if language.isalpha() and localedata.exists(language) else ["en"]
    names = (Locale(locale).languages.get(language) for locale in locales)
    return {name.casefold() for name in names if name}


def is_written_without_spaces(code: str) -> bool:
    return base_language(code) in {"zh", "yue", "ja"}
