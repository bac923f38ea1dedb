"""The record of all that was decided for the user."""

import warnings
from dataclasses import dataclass, field

from varsel.errors import SelectionWarning


@dataclass
class Notes:
    sentences: list[str] = field(default_factory=list)
    serious: list[str] = field(default_factory=list)

    def add(self, sentence: str) -> None:
        if sentence not in self.sentences:
            self.sentences.append(sentence)

    def warn(self, sentence: str) -> None:
        """Add a note that is also raised as a Python warning."""
        if sentence not in self.serious:
            self.add(sentence)
            self.serious.append(sentence)

    def raise_warnings(self) -> None:
        """At the line that called the public function, which is behind its decorator for `n_jobs`."""
        for sentence in self.serious:
            warnings.warn(sentence, SelectionWarning, stacklevel=4)
