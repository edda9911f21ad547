"""Optuna's studies, as facts."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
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
from headstart.extras import require
from headstart.knowledge.address import POSTGRES_SCHEMES, without_secrets
from headstart.knowledge.domains import plain
from headstart.knowledge.graph import Knowledge
from headstart.knowledge.pack import Batch, table_of
from headstart.knowledge.records import Dataset, Direction, Result, Status
from headstart.knowledge.space import Space
from headstart.tables.content import check_file
from headstart.tables.names import listed

_SQLITE = "sqlite:///"
# Any two time zones differ by whole quarters of an hour, and by no more than this.
_ZONE_STEP = timedelta(minutes=15)
_ZONE_SPAN = timedelta(hours=26)
_STATUS = {
    TrialState.COMPLETE: Status.COMPLETE,
    TrialState.PRUNED: Status.PRUNED,
    TrialState.FAIL: Status.FAILED,
}


def whole(study: optuna.Study) -> optuna.Study:
    """Hyperband shows a sampler only a view of the study, with the trials of one bracket."""
    return getattr(study, "_study", study)


def run_name(study: optuna.Study, space: Space, stored: Iterable[str]) -> str:
    """The study's name among the `stored` runs, or a new one. It is the same for `import` and the sampler.

    Studies' names are used again, so the start of the first trial tells them apart.
    """
    prefix = f"{space.name}/{study.study_name}/"
    trials = study.get_trials(deepcopy=False)
    if not trials or trials[0].datetime_start is None:
        return f"{prefix}None"
    start = trials[0].datetime_start.astimezone(UTC)
    namesakes = sorted(run for run in stored if run.startswith(prefix))
    matching = (run for run in namesakes if _is_same_start(run.removeprefix(prefix), start))
    return next(matching, prefix + start.isoformat())


def template_of(study: optuna.Study, space: Space, dataset: Dataset, metric: str | None, run: str) -> Result:
    """What a study's results share."""
    study = whole(study)
    return Result(
        dataset=dataset.fingerprint,
        space=space.name,
        space_version=space.version,
        config={},
        metric=metric or (study.metric_names or ["value"])[0],
        direction=Direction[study.direction.name],
        run=run,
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
    stored = knowledge.runs(space.name)
    for study in _studies(source, pattern or "*"):
        finished = [
            trial for trial in study.get_trials(deepcopy=False) if trial.state in _STATUS and trial.params
        ]
        if len(study.directions) > 1 or not finished:
            cause = "several objectives" if len(study.directions) > 1 else "no finished trial with parameters"
            notes.append(f"Skipped the study {study.study_name!r}, which has {cause}.")
            continue
        known = knowledge.named(dataset or study.study_name, space.name)
        datasets[known.fingerprint] = known
        template = template_of(study, space, known, metric, run_name(study, space, stored))
        results += [result_of(trial, trial.state, trial.value, template) for trial in finished]
    return Batch(list(datasets.values()), table_of(results), notes)


def _is_same_start(text: str, start: datetime) -> bool:
    """Whether the two differ only by a time zone.

    Stores hold names in local time as well as in UTC, and a study that was pickled does not know its zone.
    """
    try:
        stored = datetime.fromisoformat(text)
    except ValueError:
        return False
    gap = abs(stored.replace(tzinfo=UTC) - start)
    if stored.tzinfo and not start.microsecond:
        # A storage that keeps whole seconds could not tell a daily job's studies apart.
        return not gap
    return gap <= _ZONE_SPAN and not gap % _ZONE_STEP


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
    scheme, _, rest = text.partition("://")
    if scheme.casefold() in (*POSTGRES_SCHEMES, "postgresql+psycopg"):
        require("psycopg", "postgres", "A PostgreSQL storage")
        # A database in SQL_ASCII would otherwise answer in bytes.
        options = {"connect_args": {"client_encoding": "utf8"}}
        return RDBStorage(f"postgresql+psycopg://{rest}", options, skip_table_creation=True)
    return RDBStorage(text, skip_table_creation=True)
