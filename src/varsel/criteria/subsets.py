"""Many subsets at once, held as their differences from one, so that wide data needs no terms-by-terms matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from varsel.arrays import Ints, Subset, size_of, toggled


@dataclass(frozen=True)
class Subsets:
    """Each adds some terms to the `origin`, or drops some from it."""

    origin: Subset
    moved: Ints
    """(m, any): the terms of each, ascending, and then `len(origin)` as padding."""

    @classmethod
    def near(cls, origin: Subset, terms: Ints) -> Self:
        return cls(origin, terms[:, None])

    @classmethod
    def of(cls, subsets: Sequence[Subset]) -> Self:
        stack = np.array(subsets)
        sizes = stack.sum(axis=1)
        moved = np.full((len(stack), max(sizes.max(), 1)), stack.shape[1])
        moved[np.arange(moved.shape[1]) < sizes[:, None]] = stack.nonzero()[1]
        return cls(np.zeros_like(stack[0]), moved)

    def __len__(self) -> int:
        return len(self.moved)

    def __getitem__(self, i: int) -> Subset:
        terms = self.moved[i]
        return toggled(self.origin, terms[terms < len(self.origin)])

    def __iter__(self) -> Iterator[Subset]:
        return map(self.__getitem__, range(len(self)))

    def take(self, places: Ints) -> "Subsets":
        return Subsets(self.origin, self.moved[places])

    def changes(self, amounts: Ints) -> Ints:
        """How each differs from the origin in the total of these, of which there is one for each term."""
        return np.asarray(np.append(np.where(self.origin, -amounts, amounts), 0)[self.moved].sum(axis=1))

    def sizes(self) -> Ints:
        return size_of(self.origin) + self.changes(np.ones(len(self.origin), dtype=np.intp))

    def keys(self) -> list[bytes]:
        """Zobrist's hash, in 128 bits, so that two subsets never share a key in practice."""
        codes = _codes(len(self.origin))
        keys = np.bitwise_xor.reduce(codes[:-1][self.origin]) ^ np.bitwise_xor.reduce(codes[self.moved], axis=1)
        return list(keys.view("V16").ravel().tolist())


@lru_cache(maxsize=1)
def _codes(n_terms: int) -> NDArray[np.uint64]:
    codes = np.random.default_rng(0).integers(2**64, size=(n_terms + 1, 2), dtype=np.uint64)
    codes[-1] = 0
    return codes
