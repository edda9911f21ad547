"""Graph networks that choose an algorithm: Dataset2Graph's, and MARCO-GE (Cohen-Shapira and Rokach 2021)."""

import lightgbm
import numpy as np
import torch
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import cosine_similarity

from headstart.clustering.dataset import sample_rows
from headstart.papers.dataset2graph.network import Batch, MetaModel, Reduced
from headstart.papers.dataset2graph.selection import reduced_graph
from headstart.papers.dataset2graph.similarity import prepared

# Unreduced graphs are nearly complete, so they are made of fewer rows.
UNREDUCED_ROWS = 150
WALKS, WALK_LENGTH = 10, 20


def graph_of(table, reduction):
    rows = () if reduction else (UNREDUCED_ROWS,)
    return table.kept(f"graphs-{reduction}", lambda table: reduced_graph(table.reading, reduction, *rows))


def trained(graphs, best, layer, width, depth=None):
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    model = MetaModel(layer, graphs[0].features.shape[1], width, depth)
    model.learn(Batch(graphs), best)
    return model


@torch.no_grad()
def applied(model, graphs):
    """Each graph's probabilities and embedding."""
    embeddings = model.embed(Batch(graphs))
    return model.head(embeddings).softmax(dim=1).numpy(), embeddings.numpy()


def marco_graph(table):
    """PCA to 90% of the variance, edges of cosine similarity above 0.9, and 64 DeepWalk features."""
    from gensim.models import Word2Vec

    points = prepared(table.reading, sample_rows(table.reading.cells, UNREDUCED_ROWS, 0))[0]
    cosines, rng = (
        cosine_similarity(PCA(0.9, svd_solver="full").fit_transform(points)),
        np.random.default_rng(0),
    )
    # A node's loop keeps walks from isolated nodes in place.
    steps = sparse.csr_array((cosines > 0.9) | np.eye(len(points), dtype=bool))
    walks = [np.tile(np.arange(len(points)), WALKS)]
    for _ in range(WALK_LENGTH - 1):
        walks.append(steps.indices[steps.indptr[walks[-1]] + rng.integers(np.diff(steps.indptr)[walks[-1]])])
    sentences = rng.permutation(np.array(walks).T).astype(str).tolist()
    words = Word2Vec(sentences, vector_size=64, window=5, min_count=0, sg=1, workers=1, epochs=2, sample=0).wv
    np.fill_diagonal(cosines, 0)
    return Reduced(sparse.csr_array(cosines * (cosines > 0.9)), words[list(map(str, range(len(points))))])


def marco_choices(graphs, scores, train, test):
    """Four GCN layers give the embedding, and a boosted ranker orders the three algorithms from it."""
    model = trained([graphs[i] for i in train], scores[train].argmax(axis=1), "gcn", 64, depth=4)
    embeddings = applied(model, graphs)[1]
    rows = np.concatenate(
        [np.repeat(embeddings[:, None], 3, axis=1), np.tile(np.eye(3), (len(graphs), 1, 1))], axis=2
    )
    places = 2 - np.argsort(np.argsort(-scores[train], axis=1, kind="stable"), axis=1)
    examples = lightgbm.Dataset(np.vstack(rows[train]), places.ravel(), group=[3] * len(train))
    ranker = lightgbm.train(
        {"objective": "lambdarank", "num_leaves": 8, "min_data_in_leaf": 10, "verbosity": -1}, examples
    )
    return ranker.predict(np.vstack(rows[test])).reshape(-1, 3).argmax(axis=1)
