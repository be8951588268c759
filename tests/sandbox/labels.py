"""Label selectors, as they are written in a query."""
import re
from collections.abc import Mapping
from dataclasses import dataclass

_KEY, _VALUE = r"[\w./-]+", r"[\w.-]*"


@dataclass(frozen=True)
class _Requirement:
    key: str
    values: frozenset[str] | None  # None stands for any value.
    negated: bool

    def matches(self, labels: Mapping[str, str]) -> bool:
        return (self.key in labels and (self.values is None or labels[self.key] in self.values)) != self.negated

    @staticmethod
    def parse(text: str) -> "_Requirement":
        if found := re.fullmatch(rf"(!?)\s*({_KEY})", text):
            return _Requirement(found[2], None, negated=bool(found[1]))
        if found := re.fullmatch(rf"({_KEY})\s*(==?|!=)\s*({_VALUE})", text):
            return _Requirement(found[1], frozenset([found[3]]), negated=found[2] == "!=")
        if found := re.fullmatch(rf"({_KEY})\s+(in|notin)\s*\(([\w.,\s-]*)\)", text):
            return _Requirement(found[1], frozenset(map(str.strip, found[3].split(","))), negated=found[2] == "notin")
        raise ValueError(f"{text!r} is not a label requirement")


class Selector:
    def __init__(self, text: str) -> None:
        commas_outside_sets = r",(?![^(]*\))"
        terms = re.split(commas_outside_sets, text) if text.strip() else []
        self._requirements = [_Requirement.parse(term.strip()) for term in terms]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(requirement.matches(labels) for requirement in self._requirements)
