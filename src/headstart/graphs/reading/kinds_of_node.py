"""Whether the two ends of an edge table are two kinds of node, by their names and then by their ids."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from headstart.errors import InputError
from headstart.tables.names import words_of

_ID = re.compile(r"ids?|idx|uuid|guid|no|nr|num|number|nummer|key|code?|[pfs]k|ref")
# Words that say nothing of an end's kind.
_FILLER = re.compile(
    rf"{_ID.pattern}|name|node|vertex|index|unnamed|col|column|row|left|right|first|second|source|src|from"
    r"|orig|origin|start|head|target|dst|to|dest|destination|end|tail|.|\d+"
)
# Words for another node of the same kind, and for the two parties to one dealing.
_KIN = re.compile(
    r"friend|follow\w*|manager|boss?|supervisor|mentor|parent|child|neighbou?r|partner|peer|contact|alter"
    r"|other|similar|related|refer\w+|invite[re]|cit(ed|ing)|calle[ed]|receiver|recipient|payee|beneficiary"
    r"|counterparty|opponent|coauthor|reply"
)
_PARTY = re.compile(r"buyer|seller|lender|borrower|winner|loser|trust\w+|rate[re]|home|away|giver|taker")


def stem(name: str) -> list[str]:
    """The words of a name that may tell a kind. The last one does so, as in `user_group_id`."""
    return [word.removesuffix("s") for word in words_of(name) if not _FILLER.fullmatch(word)]


def are_two_kinds(names: Sequence[str], sides: Sequence[pa.Array], shared: pa.Array, origin: str) -> bool:
    """For ends whose stems differ. `sides` are the ids at each end, and `shared` those at both."""
    first, second = map(stem, names)
    nouns = ["".join(words[-1:]) for words in (first, second)]
    same_noun, fewer = nouns[0] == nouns[1], min(map(len, sides))
    kin = any(map(_KIN.fullmatch, nouns)) or (same_noun and 1 in (len(first), len(second)))
    parties = all(any(map(_PARTY.fullmatch, words)) for words in (first, second))
    # Names of people or things do not agree by chance.
    worded = pc.match_substring_regex(shared, r"^\D*$").true_count > max(len(shared) / 2, fewer / 10)
    if kin or parties or worded:
        return False
    if not len(shared) or (not same_noun and all(nouns) and all(map(_names_a_key, names))):
        return not same_noun
    one_numbering = _end_together(sides) and (same_noun or 2 * len(shared) >= fewer)
    if one_numbering == same_noun:
        return not same_noun
    raise InputError(
        f"{origin}: {names[0]!r} and {names[1]!r} both have ids such as {shared[0].as_py()!r}. If these "
        "are different nodes, pass --bipartite. If they are the same, pass --no-bipartite."
    )


def _names_a_key(name: str) -> bool:
    return any(map(_ID.fullmatch, words_of(name)))


def _end_together(sides: Sequence[pa.Array]) -> bool:
    """Ids of one kind run about as high at both ends. Two counters, as of users and films, seldom do."""
    ids = pc.unique(pa.concat_arrays(list(sides)))
    ranked = pa.table({"length": pc.utf8_length(ids), "id": ids}).sort_by(
        [("length", "descending"), ("id", "descending")]
    )
    highest = ranked["id"][: len(ids) // 10 + 1]
    return all(pc.is_in(highest, side).to_numpy().any() for side in sides)
