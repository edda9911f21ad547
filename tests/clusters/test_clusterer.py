import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from headstart import AutoClusterer, InputError, load, profile, recommend
from headstart.clustering.assignment import Assignment
from headstart.clustering.portfolio_run import Sample
from headstart.clustering.space import ClusterSpace, Method
from headstart.knowledge.graph import Knowledge
from headstart.tables.encoders import Feature


@pytest.fixture(scope="module")
def fitted(customers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return AutoClusterer().fit(customers[0], out=folder), folder


def warnings_of(data, **options):
    return " ".join(AutoClusterer(**options).fit(data).summary_["warnings"])


@pytest.mark.slow
def test_it_is_a_scikit_learn_estimator():
    results = check_estimator(AutoClusterer(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


def test_it_finds_the_kinds_and_numbers_them_by_size(fitted, customers):
    assert fitted[0].labels_.tolist() == customers[1].tolist()
    assert fitted[0].n_clusters_ == 3


def test_the_summary_speaks_in_the_users_units(fitted, customers):
    (frame, kinds), summary = customers, fitted[0].summary_
    assert summary["dataset"]["left_out"] == {
        "customer": "ids or names",
        "joined": "dates or times",
        "country": "one value only",
        "region": "unrelated to the other columns",
    }
    assert [each["rows"] for each in summary["clusters"]] == [70, 50, 30]
    (spend,) = (trait for trait in summary["clusters"][1]["traits"] if trait["column"] == "spend")
    assert (spend["median"], spend["others"]) == (
        frame["spend"][kinds == 1].median(),
        frame["spend"][kinds != 1].median(),
    )
    assert summary["stability"] > 0.9
    assert summary["structure"]["clear"]
    assert summary["warnings"] == []


def test_the_run_folder_has_every_row_in_order_with_distinct_runners_up(fitted, customers):
    table = pd.read_csv(fitted[1] / "clusters.csv")
    assert list(table) == ["row", "customer", "cluster", "runner_up_1", "runner_up_2", "runner_up_3"]
    assert table["customer"].tolist() == customers[0]["customer"].tolist()
    assert table["row"].tolist() == list(range(1, 151))
    assert all(adjusted_rand_score(table["cluster"], table[f"runner_up_{n}"]) < 0.7 for n in (1, 2, 3))
    assert json.loads((fitted[1] / "summary.json").read_text()) == fitted[0].summary_


def test_a_loaded_or_pickled_model_assigns_old_and_new_rows(fitted, customers):
    new = pd.DataFrame({"Region": ["West", None], "visits": [3, None], "spend": [880, 2050], "AGE": [71, 44]})
    for model in load(fitted[1]), pickle.loads(pickle.dumps(fitted[0])):
        pd.testing.assert_frame_equal(model.predictions(customers[0]), fitted[0].predictions())
        assert model.predict(new).tolist() == [2, 1]
    with pytest.raises(InputError, match="lacks columns that the model was fitted on: 'spend'"):
        fitted[0].predict(new.drop(columns="spend"))


def test_another_job_cannot_overwrite_a_run(fitted, customers):
    with pytest.raises(InputError, match="differs in its k"):
        AutoClusterer(k=2).fit(customers[0], out=fitted[1])


@pytest.mark.parametrize("option", ["keep", "id"])
def test_nor_can_one_that_gives_a_column_another_role(tmp_path, option):
    table = pd.DataFrame(make_blobs(120, random_state=0)[0], columns=["a", "b"])
    table = table.assign(
        name=[f"n{row}" for row in range(120)],
        mail=[f"m{row}" for row in range(120)],
        side=np.random.default_rng(0).choice(["left", "right"], 120),
    )
    AutoClusterer().fit(table, out=tmp_path)
    with pytest.raises(InputError, match=f"differs in its {option}"):
        AutoClusterer(**{option: "side" if option == "keep" else "mail"}).fit(table, out=tmp_path)


@pytest.mark.parametrize("name", ["row", "cluster", "warning", "runner_up_1"])
def test_ids_survive_whatever_their_column_is_called(name):
    ids = [f"n{row}" for row in range(120)]
    table = pd.DataFrame(make_blobs(120, random_state=0)[0], columns=["a", "b"]).assign(**{name: ids})
    model = AutoClusterer(k=3, id=name).fit(table)
    table.loc[0, "a"] = 1e6
    with pytest.warns(UserWarning, match="out of range"):
        assigned = model.predictions(table)
    assert (assigned.iloc[:, 1].tolist(), assigned.columns[-1]) == (ids, "warning")


def test_a_model_of_an_array_takes_any_kind_of_table():
    cells = make_blobs(60, random_state=0)[0]
    model = AutoClusterer().fit(cells)
    assert model.predict(pa.table({"a": cells[:, 0], "b": cells[:, 1]})).tolist() == model.labels_.tolist()


def test_row_order_and_the_way_of_saving_change_nothing(fitted, customers, tmp_path):
    order, file = np.random.default_rng(0).permutation(150), tmp_path / "customers.csv"
    text = customers[0].iloc[order].to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    file.write_bytes(("Customers 2026\r\n\r\n" + text).encode("utf-8-sig"))
    columns = ["cluster", "runner_up_1", "runner_up_2"]
    expected = fitted[0].predictions()[columns].to_numpy()[order]
    assert AutoClusterer().fit(file).predictions()[columns].to_numpy().tolist() == expected.tolist()


@pytest.mark.parametrize(("k", "allowed"), [(2, [2]), ("23", [23]), ((5, 7), [5, 6, 7]), ("4:5", [4, 5])])
def test_k_holds_for_the_winner_and_the_runners_up(customers, k, allowed):
    summary = AutoClusterer(k=k).fit(customers[0]).summary_
    assert all(each["clusters"] in allowed for each in (summary["winner"], *summary["runners_up"]))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.eye(9), {"k": "3:2"}, "MIN:MAX"),
        (np.eye(9), {"k": 1}, "from 2 to 200"),
        (np.eye(9), {"k": 10}, "9 different rows"),
        (np.ones((9, 2)), {}, "1 different rows"),
        (pd.DataFrame({"a": [1.5, 2]}), {}, "2 of the 4 rows"),
        (pd.DataFrame({"a": range(9)}), {"id": "b"}, "no column 'b'"),
    ],
)
def test_what_cannot_be_done_is_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        AutoClusterer(**options).fit(data)


def test_it_follows_shapes_in_a_pipeline():
    points, moons = make_moons(400, noise=0.05, random_state=0)
    pipeline = make_pipeline(StandardScaler(), AutoClusterer())
    assert adjusted_rand_score(moons, pipeline.fit_predict(points)) == 1
    more, truth = make_moons(200, noise=0.05, random_state=1)
    assert adjusted_rand_score(truth, pipeline.predict(more)) == 1


def test_many_rows_are_searched_on_a_sample_and_all_assigned_and_time_cuts_the_portfolio():
    points, truth = make_blobs(60_000, 5, centers=4, random_state=0)
    model = AutoClusterer(time=0.01, k=4).fit(points)
    assert (model.summary_["dataset"]["sampled"], model.summary_["methods"]) == (1500, 1)
    assert adjusted_rand_score(truth, model.labels_) > 0.99


def test_a_density_method_leaves_far_rows_as_noise_and_loses_coverage():
    points = np.vstack([make_moons(300, noise=0.04, random_state=0)[0], [[9, 9], [-9, 5]]])
    sample = Sample([Feature("x"), Feature("y")], points)
    candidate = list(sample.run(Method("raw", "hdbscan")))[-1]
    assert (candidate.count, candidate.coverage) == (2, pytest.approx(300 / 302, abs=0.01))
    assert np.flatnonzero(Assignment.from_partition(candidate, sample).labels(points) == -1).tolist() == [
        300,
        301,
    ]


@pytest.mark.parametrize(
    ("draw", "columns"), [("normal", 2), ("uniform", 2), ("normal", 8), ("exponential", 4)]
)
def test_a_table_with_no_structure_says_so_with_the_evidence(draw, columns):
    cloud = getattr(np.random.default_rng(0), draw)(size=(400, columns))
    assert "no clear cluster structure: " in warnings_of(cloud)


def test_independent_flags_are_no_structure():
    assert "no clear cluster structure" in warnings_of(np.random.default_rng(0).integers(2, size=(300, 6)))


def test_blanks_make_no_cluster_of_their_own():
    rng, truth = np.random.default_rng(0), np.arange(280) % 3
    points = rng.normal(size=(280, 4)) + np.array([0, 8, 24])[truth, None]
    points[rng.random(points.shape) < 0.15] = np.nan
    assert adjusted_rand_score(truth, AutoClusterer().fit_predict(points)) > 0.95


def test_an_unrelated_category_does_not_multiply_the_clusters():
    points, truth = make_blobs(240, 3, centers=3, random_state=1)
    frame = pd.DataFrame(points).assign(shop=np.random.default_rng(0).choice(list("abcd"), 240))
    assert adjusted_rand_score(truth, AutoClusterer().fit_predict(frame)) == 1
    assert AutoClusterer(keep="shop", time=0.01).fit(frame).summary_["dataset"]["left_out"] == {}


def test_a_refused_run_leaves_its_folder_free(tmp_path):
    with pytest.raises(InputError):
        AutoClusterer(k=50).fit(np.eye(9), out=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("names", "values", "is_graph"),
    [
        ("source target", int, True),
        ("user_id item_id", int, True),
        ("employee manager", str, True),
        ("from_account to_account amount day", int, True),
        ("x y", int, False),
        ("age income score", int, False),
        ("distance_from_home ratio_to_median age", float, False),
    ],
)
def test_an_edge_list_is_told_from_a_table(names, values, is_graph):
    cells = np.random.default_rng(0).integers(40, size=(99, len(names.split())))
    cells = {int: cells, float: cells / 7, str: np.char.add("e", cells.astype(str))}[values]
    with pytest.warns(UserWarning, match="was read as"):
        assert ("node_count" in profile(pd.DataFrame(cells, columns=names.split()))) == is_graph


def test_a_column_that_alone_decides_is_named():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 3)), columns=list("abc")).assign(
        site=rng.choice(["x", "y"], 200)
    )
    assert "ignore='site'" in warnings_of(frame, k=2)


def test_only_a_given_store_remembers_and_never_a_score(customers, home, tmp_path, fitted):
    AutoClusterer(time=0.01).fit(customers[0])
    assert not list(home.iterdir())
    AutoClusterer(time=0.01, store=tmp_path / "store.sqlite").fit(customers[0])
    knowledge = Knowledge(tmp_path / "store.sqlite")
    assert (knowledge.latest(), knowledge.datasets()[-1].profile) == (
        1,
        fitted[0].summary_["dataset"]["profile"],
    )
    assert {source.origin for source in knowledge.sources(ClusterSpace(), {})} == {"clusters"}


@pytest.mark.filterwarnings("ignore:.*was read as a table")
def test_recommend_names_similar_tables_and_leaves_a_family_out():
    from sklearn.datasets import load_iris

    frame = load_iris(as_frame=True).data
    assert profile(frame)["log_columns"] == pytest.approx(np.log10(4))
    assert recommend(frame).similar[0].dataset == "iris"
    found = recommend(frame, exclude="iris", top=3)
    assert "iris" not in [neighbour.dataset for neighbour in found.similar]
    assert found.algorithms[0].wins > found.algorithms[2].wins > 0


def test_density_methods_are_recommended_for_rings_and_not_for_overlapping_blobs():
    def merits(points):
        return {each.algorithm: each.score for each in recommend(points, space="dataset2graph").algorithms}

    rings, blobs = (
        merits(make_moons(800, noise=0.03, random_state=0)[0]),
        merits(make_blobs(800, 30, cluster_std=12, random_state=0)[0]),
    )
    assert rings["dbscan"] > rings["k-means"]
    assert blobs["dbscan"] < blobs["k-means"]


@pytest.mark.parametrize(
    ("name", "rows", "left_out"),
    [
        ("AirQualityUCI.csv", 9357, ["Date", "Time"]),
        ("BreastCancer1.csv", 569, ["id"]),
        ("breast-cancer-wisconsin.data", 699, ["1"]),
        ("ecoli.data", 336, ["1"]),
        ("hepatitis.arff", 155, []),
        ("Raisin_Dataset.xlsx", 900, []),
    ],
)
def test_files_as_their_authors_published_them(shared, name, rows, left_out):
    dataset = AutoClusterer(time=0.01).fit(shared / "table-files" / name).summary_["dataset"]
    unread = [column for column, reason in dataset["left_out"].items() if "unrelated" not in reason]
    assert (dataset["rows"], unread) == (rows, left_out)
