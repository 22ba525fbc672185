"""The mark of a menu's access key, as in `_Open` or `Sa&ve`, would make its word unknown."""

import regex

from nmt.text.spans import blanked, find_spans

# Inside a word in small letters, an underscore is more likely part of a name, such as file_name.
_KEY = regex.compile(
    r"(?<=(?<![\w&])(?:\p{Lu}\p{Ll}*)?)[_&](?=\p{L}\p{Ll}*+(?![\w;]))(?<!\p{Lu}&(?=\p{Lu}))"
)
_MOST_WORDS = 8


class WithoutAccessKey:
    def __init__(self, label: str) -> None:
        self.line = label
        self._key = ""
        shape = _shape(label) if "_" in label or "&" in label else ""
        key = _KEY.search(shape)
        if key and shape.count(key[0]) == 1 and len(label.split()) <= _MOST_WORDS:
            self._label = label
            self._key = label[key.start() : key.end() + 1]
            self.line = label[: key.start()] + label[key.end() :]

    def restored(self, translation: str) -> str:
        """The key is the same letter if the translation has it, and otherwise its first."""
        if not self._key or translation == self.line:
            return self._label if self._key else translation
        mark = self._key[0]
        letter = self._key[1]
        shape = _shape(translation)
        for pattern in (rf"(?i)\b{letter}", f"(?i){letter}", r"[\p{Lu}\p{Ll}]"):
            if match := regex.search(pattern, shape):
                return translation[: match.start()] + mark + translation[match.start() :]
        end = len(translation.rstrip(".…:： "))  # as is usual in Chinese and Japanese
        return f"{translation[:end]}({mark}{letter.upper()}){translation[end:]}"


def _shape(text: str) -> str:
    return blanked(text, find_spans(text))
