"""Text, and categories with many values, as sparse rows of unit length.

Text in any language is cut into words, and words into overlapping pieces, by which their forms and their
misspellings resemble each other. Scripts without spaces have only pieces, of one or two characters.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from headstart.tables.column import TEXT, Column
from headstart.tables.encoders import Feature, commonest
from headstart.tables.names import UNSPACED

WORDS, PIECES, VALUES = "words", "pieces", "values"

_PIECE = 4
_LONGEST_WORD = 200
_ANY_SPACED = re.compile(r"[\x00-\u0dff\u1100-\u177f\u1e00-\u1fff\uac00-\ud7af]")


@dataclass(frozen=True)
class Bag:
    """How a column becomes a block of sparse features.

    Attributes:
        unit: `WORDS` or `PIECES` of a text, or the `VALUES` of a category.
        terms: Those that are told apart. Each occurred in two rows or more.
        rarities: For text, the inverse document frequency of each term.
    """

    name: str
    unit: str
    terms: Sequence[str] = ()
    rarities: Sequence[float] = ()

    @classmethod
    def learn(cls, column: Column, unit: str, most: int) -> Self:
        if unit == VALUES:
            return cls(column.name, unit, commonest(column, most, fewest=2))
        texts, rows = _texts(column)
        terms, counts = _counted(texts, unit)
        frequencies = np.bincount(rows, minlength=len(texts)) @ counts.sign().astype(float)
        in_order = pc.sort_indices(terms).to_numpy()
        best = in_order[np.argsort(-frequencies[in_order], kind="stable")[:most]]
        best = best[frequencies[best] >= 2]
        rarities = np.log((1 + len(rows)) / (1 + frequencies[best])) + 1
        return cls(column.name, unit, terms.take(best).to_pylist(), rarities.round(3).tolist())

    def cut_to(self, most: int) -> Self:
        return replace(self, terms=self.terms[:most], rarities=self.rarities[:most])

    def distinct(self, column: Column) -> tuple[sparse.csr_array, np.ndarray]:
        """The features of each different cell, and each row's position among those. Text has TF-IDF."""
        if self.unit == VALUES:
            count = len(self.terms)
            codes = np.nan_to_num(Feature.of_categories(self.name, self.terms).values(column), nan=-1)
            ones = sparse.eye_array(count + 1, count, k=-1, dtype=np.float32, format="csr")
            return ones, codes.astype(int) + 1
        texts, rows = _texts(column)
        terms, counts = _counted(texts, self.unit)
        known = pc.index_in(terms, pa.array(self.terms, TEXT)).fill_null(-1).to_numpy()
        found = np.flatnonzero(known >= 0)
        weights = counts @ _incidence(found, known[found], (len(terms), len(self.terms)))
        weights.sort_indices()
        weights.data = (1 + np.log(weights.data)) * np.float32(self.rarities)[weights.indices]
        return unit_rows(weights), rows

    def matrix(self, column: Column) -> sparse.csr_array:
        """(n, terms) float32."""
        features, rows = self.distinct(column)
        return features[rows]


def unit_rows(x: Any) -> Any:
    lengths = np.sqrt((x * x).sum(axis=1)).clip(1e-9)
    if sparse.issparse(x):
        return sparse.csr_array((x.data / lengths.repeat(np.diff(x.indptr)), x.indices, x.indptr), x.shape)
    return x / lengths[:, None]


def split_words(texts: pa.Array) -> pa.Array:
    """A list for each text, in lower case. It may begin or end with an empty word."""
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKC"), f"([{UNSPACED}]+)", r" \1 ")
    apart = pc.replace_substring_regex(pc.utf8_lower(texts), rf"[^\pL\pM\pN {UNSPACED}]+", " ")
    return pc.ascii_split_whitespace(apart)


def pieces_of(word: str) -> list[str]:
    """Spaces mark where a word begins and ends."""
    if not _ANY_SPACED.match(word):
        return [*word, *(word[start : start + 2] for start in range(len(word) - 1))]
    marked = f" {word[:_LONGEST_WORD]} "
    return [marked[start : start + _PIECE] for start in range(max(len(marked) - _PIECE, 0) + 1)]


def _texts(column: Column) -> tuple[pa.Array, np.ndarray]:
    texts, rows = column.distinct()
    return pc.if_else(column.is_missing(texts), pa.scalar("", TEXT), texts), rows


def _counted(texts: pa.Array, unit: str) -> tuple[pa.Array, sparse.csr_array]:
    """The terms in the texts, and (texts, terms) how often each occurs."""
    words, counts = _counts_of(split_words(texts))
    if unit == WORDS:
        return words, counts
    pieces, in_words = _counts_of(pa.array(map(pieces_of, words.to_pylist()), pa.large_list(TEXT)))
    return pieces, counts @ in_words


def _counts_of(lists: pa.Array) -> tuple[pa.Array, sparse.csr_array]:
    items = lists.flatten()
    filled = pc.not_equal(items, "")
    encoded, owners = items.filter(filled).dictionary_encode(), pc.list_parent_indices(lists).filter(filled)
    shape = len(lists), len(encoded.dictionary)
    return encoded.dictionary, _incidence(owners.to_numpy(), encoded.indices.to_numpy(), shape)


def _incidence(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    ends = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), np.float32), ends), shape=shape)
