"""NAS-Bench-Graph as the KBG paper sees it: test scores, its own statistics, and eight of the nine graphs."""

from dataclasses import replace

from headstart.graphs.models.cells import CellSpace
from headstart.graphs.profile import KBG_STATISTICS
from headstart.knowledge.graph import Knowledge

NAMES = "cora", "citeseer", "pubmed", "cs", "physics", "photo", "computers", "arxiv"


def published():
    """The sources under the paper's names. Missing statistics are 0, as it has them."""
    sources, items = Knowledge("none").sources(CellSpace(), {}, scores="test"), []
    for source in sources:
        (name,), numbers = (source.dataset.attributes[part] for part in ("aliases", "published_profile"))
        dataset = replace(source.dataset, name=name, profile=dict.fromkeys(KBG_STATISTICS, 0) | numbers)
        items.append(replace(source, dataset=dataset))
    return replace(sources, items=tuple(items))


def unseen(sources, name):
    """A graph, and the sources without it and without Proteins."""
    (target,) = sources.where(lambda source: source.dataset.name == name)
    others = sources.where(lambda source: source.dataset.name not in (name, "proteins"))
    return target, replace(others, profile=target.dataset.profile)


def print_table(title, rows, heading=NAMES, digits=2):
    print(f"\n### {title}\n\n| | {' | '.join(heading)} | mean |\n|---|{'--:|' * (len(heading) + 1)}")
    for name, values in rows.items():
        print(
            f"| {name} | {' | '.join(f'{x:.{digits}f}' for x in (*values, sum(values) / len(values)))} |",
            flush=True,
        )
