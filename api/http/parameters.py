"""Query parameters: how they are described, and read."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...model.enums import bare
from ...model.errors import Code, Problem, quoted, suggestion

_BOOLEANS = {"true": True, "1": True, "yes": True, "": True, "false": False, "0": False, "no": False}
_OTHER_WORDS = {"project": "account", "class": "queue", "partition": "queue", "app": "application", "node": "host"}


@dataclass(frozen=True)
class Parameter:
    name: str
    about: str
    # A JSON Schema type.
    kind: str = "string"
    many: bool = False
    required: bool = False
    # For an enum: the values, by their spelling in the documentation.
    choices: Mapping[str, object] | None = None
    # Reads the other ways to write a value. It gives None for what is none of them.
    other_spellings: Callable[[str], object] = lambda _: None

    def read(self, texts: Sequence[str]) -> Any:
        if not self.many:
            if len(texts) > 1:
                raise Problem(Code.INVALID_ARGUMENT, f"{self.name} is given {len(texts)} times. Give it once.")
            return self._one(texts[0])
        # A name may hold a comma, so only enums are split.
        words = [word for text in texts for word in text.split(",") if word.strip()] if self.choices else texts
        return [self._one(word) for word in words]

    def _one(self, text: str) -> object:
        if self.choices is not None:
            for spelling, value in self.choices.items():
                if bare(spelling) == bare(text):
                    return value
            if other := self.other_spellings(text):
                return other
            raise Problem(Code.INVALID_ARGUMENT, f"Unknown {self.name} {quoted(text)}. {_hint(text, self.choices)}")
        if self.kind == "string":
            return text
        if self.kind == "boolean" and text.lower() in _BOOLEANS:
            return _BOOLEANS[text.lower()]
        if self.kind == "integer" and re.fullmatch(r"-?[0-9]{1,10}", text) and abs(int(text)) < 2**31:
            return int(text)
        if self.kind == "number" and re.fullmatch(r"-?([0-9]{1,15}\.?[0-9]*|\.[0-9]+)", text):
            return float(text)
        wanted = {"boolean": "true or false", "integer": "a whole number", "number": "a number"}[self.kind]
        raise Problem(Code.INVALID_ARGUMENT, f"{self.name} must be {wanted}, not {quoted(text)}.")


def read_all(parameters: Sequence[Parameter], given: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """An unknown parameter is an error: a misspelt filter would otherwise bill everybody."""
    known = {parameter.name: parameter for parameter in parameters}
    texts: dict[str, list[str]] = {}
    for name, text in given:
        if name not in known:
            hint = _hint(name, known) if known else "This route takes none."
            raise Problem(Code.UNKNOWN_PARAMETER, f"Unknown parameter {quoted(name)}. {hint}")
        texts.setdefault(name, []).append(text)
    for parameter in parameters:
        if parameter.required and parameter.name not in texts:
            raise Problem(Code.INVALID_ARGUMENT, f"{parameter.name} is required. {parameter.about}")
    return {name: known[name].read(values) for name, values in texts.items()}


def _hint(word: str, known: Mapping[str, object]) -> str:
    if (ours := _OTHER_WORDS.get(word.lower())) in known:
        return f'Did you mean "{ours}"? That is what a {word.lower()} is called here.'
    return suggestion(word, known)
