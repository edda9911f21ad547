import pytest

from headstart.graphs.reading import read_graph


@pytest.fixture(autouse=True)
def _with_flags(flags):
    pass


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def read(write):
    """`read_graph` on the texts of an edge table and, if given, a node table and a table of labels."""

    def read(edges, nodes=None, labels=None, **options):
        tables = {"nodes": nodes, "labels": labels}
        paths = {role: write(f"{role}.csv", text) for role, text in tables.items() if text is not None}
        return read_graph(write("edges.csv", edges), **paths, **options)

    return read


@pytest.fixture(scope="session")
def links():
    """A graph's edges as {(source id, target id): weight}."""

    def links(graph):
        edges = graph.edges.tocoo()
        pairs = zip(graph.ids[edges.row].tolist(), graph.ids[edges.col].tolist(), strict=True)
        return dict(zip(pairs, edges.data.tolist(), strict=True))

    return links


@pytest.fixture(scope="session")
def named_labels():
    """A graph's labels as {id: class}, without the unlabelled nodes."""

    def named_labels(graph):
        pairs = zip(graph.ids.tolist(), graph.labels, strict=True)
        return {node: graph.classes[label] for node, label in pairs if label >= 0}

    return named_labels
