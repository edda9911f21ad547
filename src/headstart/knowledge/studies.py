"""Optuna's studies, as facts."""

import math
import os
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import quote

import optuna
import sqlalchemy as sql
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from headstart.errors import InputError
from headstart.knowledge.address import without_secrets
from headstart.knowledge.domains import plain
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.pack import Batch, table_of
from headstart.knowledge.records import Dataset, Direction, Result, Status
from headstart.knowledge.space import Space
from headstart.tables.content import check_file
from headstart.tables.names import listed

_SQLITE = "sqlite:///"
_STATUS = {
    TrialState.COMPLETE: Status.COMPLETE,
    TrialState.PRUNED: Status.PRUNED,
    TrialState.FAIL: Status.FAILED,
}


def whole(study: optuna.Study) -> optuna.Study:
    """Hyperband shows a sampler only a view of the study, with the trials of one bracket."""
    return getattr(study, "_study", study)


def template_of(study: optuna.Study, space: Space, dataset: Dataset, metric: str | None) -> Result:
    """What a study's results share. Its run is named alike by `import` and by the sampler."""
    study = whole(study)
    # Names are used again, so the start of the first trial tells studies apart.
    first = study.get_trials(deepcopy=False)[0].datetime_start
    return Result(
        dataset=dataset.fingerprint,
        space=space.name,
        space_version=space.version,
        config={},
        metric=metric or (study.metric_names or ["value"])[0],
        direction=Direction[study.direction.name],
        run=f"{space.name}/{study.study_name}/{first and first.isoformat()}",
        number=0,
    )


def result_of(trial: FrozenTrial, state: TrialState, value: float | None, template: Result) -> Result:
    """A finished trial. One with an infinite value has failed."""
    score = value if value is not None and math.isfinite(value) else None
    failed = state is TrialState.COMPLETE and score is None
    return replace(
        template,
        config={name: plain(chosen) for name, chosen in trial.params.items()},
        status=Status.FAILED if failed else _STATUS[state],
        validation=score,
        cost=trial.duration.total_seconds() if trial.duration else None,
        number=trial.number,
    )


def read_studies(
    source: Any,
    pattern: str | None,
    space: Space,
    dataset: str | None,
    metric: str | None,
    knowledge: Knowledge,
) -> Batch:
    """The finished trials of the studies whose names match. Each is a dataset, unless all are of one."""
    datasets, results, notes = {}, [], []
    for study in _studies(source, pattern or "*"):
        finished = [
            trial for trial in study.get_trials(deepcopy=False) if trial.state in _STATUS and trial.params
        ]
        if len(study.directions) > 1 or not finished:
            cause = "several objectives" if len(study.directions) > 1 else "no finished trial with parameters"
            notes.append(f"Skipped the study {study.study_name!r}, which has {cause}.")
            continue
        known = knowledge.named(dataset or study.study_name, space.name)
        datasets[known.fingerprint], template = known, template_of(study, space, known, metric)
        results += [result_of(trial, trial.state, trial.value, template) for trial in finished]
    return Batch(list(datasets.values()), table_of(results), notes)


def _studies(source: Any, pattern: str) -> Iterator[optuna.Study]:
    if isinstance(source, optuna.Study):
        yield source
        return
    shown = without_secrets(source) if "://" in str(source) else source
    try:
        storage = source if isinstance(source, BaseStorage) else _storage(source)
        names = optuna.get_all_study_names(storage)
        if not (matching := [name for name in names if name == pattern or fnmatchcase(name, pattern)]):
            raise InputError(f"No study of {shown} matches {pattern!r}. It has {listed(names) or 'none'}.")
        for name in matching:
            yield optuna.load_study(study_name=name, storage=storage)
    except InputError:
        raise
    except (
        sql.exc.SQLAlchemyError,
        optuna.exceptions.OptunaError,
        RuntimeError,
        ImportError,
        LookupError,
        ValueError,
    ) as error:
        cause = str(getattr(error.__cause__ or error, "orig", error)).partition("\n")[0]
        raise InputError(f"{shown} cannot be read as an Optuna storage: {cause}") from None


def _storage(source: str | os.PathLike[str]) -> BaseStorage:
    """It is never created or changed."""
    text = os.fspath(source)
    text = text[len(_SQLITE) :].partition("?")[0] if text.startswith(_SQLITE) else text
    if "://" not in text:
        check_file(path := Path(text))
        with path.open("rb") as file:
            if file.read(1) == b"{":
                return JournalStorage(JournalFileBackend(text))
        text = f"sqlite:///file:{quote(quote(path.resolve().as_posix()))}?mode=ro&uri=true"
    return RDBStorage(text, skip_table_creation=True)
