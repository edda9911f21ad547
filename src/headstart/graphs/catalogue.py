"""The spaces and the simple models of the nodes of a graph."""

from itertools import chain

from headstart.graphs.models.boosted import BoostedFamily
from headstart.graphs.models.cells import CellSpace
from headstart.graphs.models.deep import DeepFamily
from headstart.graphs.models.gnn import GnnFamily
from headstart.graphs.models.graphsage import SageSpace
from headstart.graphs.models.label_propagation import PropagationFamily
from headstart.graphs.models.linear import LinearFamily
from headstart.graphs.models.precomputed import PrecomputedSpace
from headstart.graphs.models.ridge import LinearRidgeFamily, StackedRidgeFamily
from headstart.graphs.profile import CROSS_RF_DESCRIPTORS, KBG_STATISTICS
from headstart.supervised.designs import Catalogue, Design
from headstart.supervised.family import ModelSpace

GNN = ModelSpace.from_families(
    "gnn",
    {GnnFamily(): 30, DeepFamily(): 10, BoostedFamily(): 7, LinearFamily(): 1, PropagationFamily(): 2},
    prunes=True,
    guide=(
        "A graph neural network, a deep residual one, boosted trees or a linear model on features propagated "
        "some hops, or label propagation for some steps. A network with the propagation ppr or none has a "
        "depth of 1 or 2. extremes adds the neighbours' minimum, maximum and spread, and selected takes the "
        "most telling of many columns as they are. "
        "root gives a node weights of its own. structure, adjacency and labels add structural features, rows "
        "of the adjacency and nearby known labels as input. balanced gives rare classes more weight."
    ),
)
"""Our own space: what wins on graphs that are heterophilous, featureless, imbalanced or thinly labelled."""

PRECOMPUTED = PrecomputedSpace()

_RIDGE = ModelSpace.from_families("ridge", {LinearRidgeFamily(): 1, StackedRidgeFamily(): 1})
LINEAR_RIDGES = tuple(Design(_RIDGE, {"model": "ridge", "hops": hops}) for hops in (0, 2))
STACKED_RIDGES = {
    (landmarks, steps): tuple(
        Design(
            _RIDGE,
            {"model": "stacked-ridge", "labels": labels, "landmarks": landmarks, "steps": steps * labels},
        )
        for labels in ((False, True) if landmarks else (True,))
    )
    for landmarks, steps in ((1024, 12), (384, 6), (0, 6), (0, 0))
}
"""By their size, the largest first."""

CURVES_ALONE = Design(_RIDGE, {"model": "stacked-ridge", "labels": False, "landmarks": 0, "steps": 0})
"""The smallest that needs no labels, for a graph that is predicted by time."""
QUICK_TREES = Design(
    GNN,
    GNN.canonical({"model": "boosted", "hops": 1, "leaves": 4, "extremes": True, "selected": True}),
)
"""A table's labels often follow thresholds in several columns together, which no closed form learns."""

CATALOGUE = Catalogue(
    spaces=(GNN, CellSpace(), SageSpace(), PRECOMPUTED),
    large=PRECOMPUTED,
    simple=(
        *LINEAR_RIDGES,
        *chain(*STACKED_RIDGES.values()),
        CURVES_ALONE,
        QUICK_TREES,
        Design(GNN, {"model": "linear", "hops": 0}),
        Design(GNN, {"model": "linear", "hops": 2}),
        Design(GNN, {"model": "label-propagation", "steps": 10, "restart": 0.2}),
    ),
    statistics=(
        "adjusted_homophily",
        "label_informativeness",
        "attribute_homophily",
        "node_feature",
        "num_classes",
        "labelled_nodes",
        "average_degree",
        "average_clustering_coefficient",
    ),
    kbg_statistics=KBG_STATISTICS,
    cross_rf_statistics=CROSS_RF_DESCRIPTORS,
    purpose="predicting the labels of the nodes of a graph",
)
