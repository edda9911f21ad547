"""The pages in a real browser, with names that would be markup if they were not kept as text."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from headstart import AutoClusterer, KnowledgeGraph, NodeClassifier, NodeRegressor, read_graph

pytestmark = pytest.mark.slow
MARKUP = "</script><img src=x onerror=alert(1)><b>&amp\"'"
QUIET = "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=list(QUIET))


@pytest.fixture
def visit(browser):
    """Opens a file. Afterwards there must have been no error and no request, and it must fit a phone."""
    page, events = browser.new_page(), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    yield lambda file: (page.goto(file.as_uri()), page)[1]
    assert (events, page.locator("img").count()) == ([], 0)
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.close()


@pytest.mark.parametrize("skewed", [False, True])
def test_a_regressions_report(visit, labelled_as, tmp_path, skewed):
    edges, nodes, truth = labelled_as("number")
    nodes["topic"] = np.exp(truth / 4) if skewed else truth
    test = (
        NodeRegressor(time=1)
        .fit(read_graph(edges, nodes=nodes, label="topic"), out=tmp_path)
        .summary_["test"]
    )
    page = visit(tmp_path / "report.html")
    assert f"R2\t{test['r2']:.3f}" in page.inner_text("#errors")
    places = page.eval_on_selector_all(
        "#scatter circle", "dots => dots.map(d => [d.getBBox().x, d.getBBox().y])"
    )
    assert (len(places), np.corrcoef(np.transpose(places))[0, 1] < -0.8) == (test["nodes"], True)


def test_a_report_of_tags(visit, labelled_as, tmp_path):
    edges, nodes, _ = labelled_as("tags")
    nodes["topic"] = nodes["topic"].str.replace("large", "<img src=x onerror=alert(1)>")
    summary = NodeClassifier(time=1).fit(read_graph(edges, nodes=nodes, label="topic"), out=tmp_path).summary_
    names = visit(tmp_path / "report.html").locator("#tags td:first-child").all_inner_texts()
    assert names == list(summary["test"]["tags"]) == ["<img src=x onerror=alert(1)>", "ant", "bee", "cat"]


def test_a_fits_report(visit, communities, tmp_path):
    edges, nodes, _ = communities()
    nodes = nodes.replace({"topic": {"ant": MARKUP}}).assign(**{MARKUP: "same"})
    graph = read_graph(edges, nodes=nodes, label="topic", name=MARKUP)
    summary = NodeClassifier(trials=3).fit(graph, out=tmp_path).summary_
    page = visit(tmp_path / "report.html")
    assert (page.inner_text("h1"), page.inner_text("#score")) == (MARKUP, f"{summary['test']['score']:.3f}")
    assert MARKUP in page.inner_text("#classes")
    assert "onerror" in page.inner_text("#input")
    counts = [int(text.replace("·", "0")) for text in page.locator("#confusion td").all_inner_texts()]
    assert np.trace(np.reshape(counts, (3, 3))) / sum(counts) == pytest.approx(summary["test"]["score"])
    assert page.locator("#model .drawing").count() == len(summary["winner"]["members"])
    assert not page.locator("#trials table").is_visible()
    page.click("#trials summary")
    assert summary["trials"][2]["reason"] in page.inner_text("#trials")


def test_a_clusterings_report(visit, communities, tmp_path):
    table = communities(signal=6)[1].rename(columns={"f0": MARKUP}).drop(columns="topic")
    model = AutoClusterer().fit(table, out=tmp_path)
    page = visit(tmp_path / "report.html")

    def dots(style):
        return page.eval_on_selector_all(
            "#map circle", f"dots => dots.map(dot => getComputedStyle(dot).{style})"
        )

    assert MARKUP in page.inner_text("#clusters")
    assert (len(colours := dots("fill")), len(set(colours))) == (300, model.n_clusters_)
    page.click("[data-cluster='1']")
    assert dots("opacity").count("0.8") == np.count_nonzero(model.labels_ == 1)
    page.select_option("#partition", index=1)
    assert dots("fill") != colours


def test_the_atlas_with_a_thousand_datasets(visit, tmp_path):
    rng, names = np.random.default_rng(0), [MARKUP, *(f"set {number}" for number in range(1, 1000))]
    table = pd.DataFrame(
        {"set": np.repeat(names, 20), MARKUP: rng.choice([MARKUP, "b"], 20_000), "x": rng.random(20_000)}
    )
    table["score"] = (table[MARKUP] == "b") + rng.random(20_000) / 10
    profiles = pd.DataFrame({"set": names, "rows": range(1000), "columns": rng.random(1000)})
    layout = {"dataset": "set", "metric": "score", "direction": "max", "config": [MARKUP, "x"]}
    KnowledgeGraph().import_results(table, space="mine", profiles=profiles, **layout)
    assert KnowledgeGraph().explore(tmp_path / "atlas.html")["mine"] == 1000
    page = visit(tmp_path / "atlas.html")
    assert (page.locator("#map circle").count(), page.inner_text("#name")) == (1000, f"{MARKUP} (yours)")
    assert page.locator("#matters th").all_inner_texts() == ["", MARKUP, "x"]
    page.fill("#find", "Set 77")
    assert page.inner_text("#name") == "set 77 (yours)"
    neighbour = page.locator("#neighbours button").first.inner_text()
    page.locator("#neighbours button").first.click()
    assert page.inner_text("#name") == neighbour
    page.select_option("#space", "nas-bench-graph")
    page.select_option("#choice", "topology")
    assert "topology explains" in page.inner_text("#legend")
    page.locator("#map circle").last.click()
    assert page.inner_text("#name") == "pubmed"
    assert "26,206 designs" in page.inner_text("#about")
