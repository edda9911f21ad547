"""A fit and a recommendation for a graph, for people."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from headstart.cli.show import ending, paragraph, share, table
from headstart.cli.show_knowledge import known_as, name_of
from headstart.report.runs import prediction_note, score_notes, score_rows
from headstart.tables.names import counted

_MOST_CLASSES = 12


def fit(summary: Mapping[str, Any], out: Path) -> None:
    dataset, test = summary["dataset"], summary["test"]
    sizes = [counted(dataset[f"{noun}s"], noun) for noun in ("node", "edge", "feature")]
    sizes += [f"{dataset['classes']:,} classes", counted(dataset["labelled"], "label")]
    paragraph(f"{dataset['name']}: {', '.join(sizes)}", *dataset["notes"])

    rows = [
        (name, share(row["score"]), " to ".join(map(share, row["interval"] or ())))
        for name, row in score_rows(summary).items()
    ]
    table((f"On {counted(test['nodes'], 'test node')}", summary["metric"], "95% interval"), rows)
    if notes := score_notes(summary):
        paragraph(*notes)
    _classes(test["classes"])
    paragraph(*_model_lines(summary))
    ending(summary["warnings"], f"Predictions: {out / 'predictions.csv'}", f"Report: {out / 'report.html'}")


def _classes(classes: Mapping[str, Any]) -> None:
    heading, names = "Class", list(classes)
    if len(names) > _MOST_CLASSES:
        heading = f"The {_MOST_CLASSES} classes with the lowest recall"
        tested = (name for name in names if classes[name]["nodes"])
        names = sorted(tested, key=lambda name: classes[name]["recall"])[:_MOST_CLASSES]
    rows = [
        (name, f"{classes[name]['nodes']:,}", *(share(classes[name][x]) for x in ("recall", "precision")))
        for name in names
    ]
    table((heading, "test nodes", "recall", "precision"), rows)


def _model_lines(summary: Mapping[str, Any]) -> Iterator[str]:
    winner, split, knowledge = summary["winner"], summary["split"], summary["knowledge"]
    yield f"Model: {winner['description']}"
    if len(winner["members"]) > 1:
        yield from (f"{member['share']:4.0%} {member['description']}" for member in winner["members"])
    elif training := winner["members"][0]["training"]:
        yield training

    tried = f"{counted(len(summary['trials']), 'trial')} and {len(summary['simple'])} simple models"
    basis = "cross-validation" if split["folds"] > 1 else counted(split["validation"], "validation node")
    score = share(winner["validation"])
    yield f"Chosen among {tried} in {summary['seconds']:.0f} s, with {score} on {basis}."
    if llm := summary["llm"]:
        faults = ", ".join(f"{count} {kind}" for kind, count in llm["faults"].items()) or "none"
        asked = f"{llm['model']} was asked for {counted(llm['designs'], 'design')}"
        yield f"{asked}; the top candidate stood in for {llm['fallbacks']}. Faults: {faults}."
    if winner["threshold"] is not None:
        yield f"It predicts {winner['positive_class']} above a probability of {winner['threshold']:.3g}."
    if winner["refitted_on_all_labels"]:
        yield "After scoring it was trained on all labels."
    yield prediction_note(summary)
    if similar := [f"{name_of(**other)} ({other['similarity']:.2f})" for other in knowledge["similar"][:3]]:
        yield f"Similar datasets: {', '.join(similar)}"
    if knowledge["known_as"]:
        yield known_as(knowledge["known_as"], knowledge["similar"])
