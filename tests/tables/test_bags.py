"""Text and categories of many values as features."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from headstart.tables.bags import PIECES, VALUES, WORDS, Bag
from headstart.tables.column import Column, Origin
from headstart.tables.kinds import typed
from headstart.tables.schema import Kind

TEXTS = ["The cat sat, the cat ran.", "A dog sat", "the DOG ran off", "", "cats and dogs", "A dog sat"]


def column(cells, name="text"):
    return Column(name, pa.array(cells), Origin("file"))


@pytest.mark.parametrize(
    ("unit", "options"),
    [(WORDS, {"token_pattern": r"\w+"}), (PIECES, {"analyzer": "char_wb", "ngram_range": (4, 4)})],
)
def test_it_is_scikit_learns_tf_idf(unit, options):
    bag = Bag.learn(column(TEXTS), unit, 100)
    theirs = TfidfVectorizer(min_df=2, sublinear_tf=True, **options)
    expected = theirs.fit_transform([text.replace(",", "").replace(".", "") for text in TEXTS]).toarray()
    assert sorted(bag.terms) == theirs.get_feature_names_out().tolist()
    order = [theirs.vocabulary_[term] for term in bag.terms]
    assert bag.matrix(column(TEXTS)).toarray() == pytest.approx(expected[:, order], abs=1e-3)


@pytest.mark.parametrize(
    ("seen", "alike", "other"),
    [
        ("支付失败请重试", "今天支付失败了", "天气非常好"),
        ("ชำระเงินไม่สำเร็จ", "การชำระเงิน", "ฝกตก"),
        ("Überweisung", "überweisungen", "Konto"),
        ("перевод денег", "ПЕРЕВОДЫ", "счёт"),
        ("भुगतान असफल", "भुगतानों", "मौसम"),
    ],
)
def test_other_forms_of_a_word_share_its_pieces_in_any_script(seen, alike, other):
    bag = Bag.learn(column([seen, seen]), PIECES, 100)
    rows = bag.matrix(column([seen, alike, other])).toarray()
    assert rows[0] @ rows[1] > 0.4 > rows[0] @ rows[2]


@given(st.lists(st.text(max_size=30), min_size=1, max_size=12), st.sampled_from([WORDS, PIECES, VALUES]))
def test_any_text_gives_rows_of_length_1_or_0_whatever_their_order(texts, unit):
    bag = Bag.learn(column(texts * 2), unit, 50)
    assert bag == Bag.learn(column(texts[::-1] * 2), unit, 50)
    assert set(np.linalg.norm(bag.matrix(column(texts)).toarray(), axis=1).round(3)) <= {0, 1}


def test_a_category_that_occurs_once_or_is_new_has_no_feature():
    bag = Bag.learn(column(["b", "a", "B", "c", "a", None]), VALUES, 100)
    assert bag.matrix(column(["b", "c", "A", "d", None])).toarray().T.tolist() == [
        [0, 0, 1, 0, 0],
        [1, 0, 0, 0, 0],
    ]


FIRST, LAST = "Ann Bo Cy Di Ed Flo".split(), "Smith Jones Meyer Rossi Silva Chen".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("name", "pattern", "kind"),
    [
        ("who", "{} {}", Kind.ID),
        ("full_name", "Dr {} van der {} the Third", Kind.ID),
        ("address", "{} House, 12 {} Road, Leeds", Kind.ID),
        ("product_name", "{} {}", Kind.TEXT),
        ("what", "{} paid {}", Kind.TEXT),
        ("what", "{}支付失败请重试{}", Kind.TEXT),
    ],
)
def test_prose_is_text_and_names_of_persons_are_not(name, pattern, kind):
    cells = [pattern.format(first, last) for first in FIRST for last in LAST]
    assert typed(column(cells, name)).schema.kind is kind
