"""The one loop: propose, evaluate, commit, until the budget ends."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import count, takewhile

import numpy as np

from headstart.knowledge.records import Status
from headstart.knowledge.sources import Sources
from headstart.knowledge.space import Space
from headstart.search.jobs import GRACE_SECONDS, Arrays, Executor, Job, Progress
from headstart.search.journal import Journal
from headstart.search.pruning import bar
from headstart.transfer.strategy import Measures, Proposal, Strategy, Trial

# After this many failures in a row the cause is not the config.
_HOPELESS = 6
# A sampler may repeat itself by chance, so it is asked this often for something new.
_OFFERS = 20


@dataclass(frozen=True, kw_only=True)
class Budget:
    """When to stop. Trials of earlier sittings count.

    Attributes:
        deadline: A `time.time()`. A trial may overrun it by `slack` seconds to hand in its result.
        patience: How many trials in a row may fail to beat the best score.
        goal: A score that is good enough.
        seconds_per_trial: A trial may overrun this by half.
        retry: What gave no score in an earlier sitting is tried again.
        prune: Hopeless trials are stopped.
    """

    deadline: float = math.inf
    trials: float = math.inf
    patience: float = math.inf
    goal: float = math.inf
    seconds_per_trial: float = math.inf
    slack: float = 0
    retry: bool = False
    prune: bool = False

    def seconds_now(self) -> float:
        """The most that a trial which starts now may take."""
        return min(self.deadline - time.time(), self.seconds_per_trial)

    def allows(self, done: Sequence[Trial], running: int) -> bool:
        """Whether another trial may start."""
        # With less than half the time of the quickest trial, another would be cut off before it had learnt.
        quickest = min((trial.cost for trial in done if trial.status is Status.COMPLETE), default=0)
        scores = [-math.inf, *(-math.inf if trial.score is None else trial.score for trial in done)]
        return (
            time.time() + quickest / 2 < self.deadline
            and len(done) + running < self.trials
            and len(done) - scores.index(max(scores)) < self.patience
            and max(scores) < self.goal
        )

    def job(self, proposal: Proposal, seed: int, trials: Sequence[Trial]) -> Job:
        left, seconds = self.deadline - time.time(), self.seconds_now()
        overrun = min(left + self.slack, 1.5 * self.seconds_per_trial) - seconds if seconds < math.inf else 0
        times = {"deadline": time.time() + seconds, "grace": GRACE_SECONDS + overrun}
        to_reach = bar(trials) if self.prune else None
        return Job(config=proposal.config, settings=proposal.settings, seed=seed, bar=to_reach, **times)


@dataclass(frozen=True)
class Running:
    """A trial that has begun, or come as far as `progress`."""

    number: int
    proposal: Proposal
    progress: Progress | None = None


def search(
    space: Space,
    sources: Sources,
    strategy: Strategy,
    executor: Executor,
    journal: Journal,
    budget: Budget,
    seed: int,
    appraise: Callable[[Arrays], float] | None = None,
) -> Iterator[Running | Trial]:
    """Run trials, yielding news of each as it runs, and the trial itself once it is in the journal.

    A trial's randomness comes from `seed` and its number alone, so a resumed search without a deadline
    goes on as an uninterrupted one would. A trial whose worker is lost is tried once more. `appraise`
    gives a trial's contribution.
    """
    pending: dict[int, tuple[Proposal, int]] = {}
    done, retried = {trial.number for trial in journal.trials}, set()
    numbers = (number for number in count(1) if number not in done)
    earlier, exhausted = len(journal.trials), False
    before = [trial for trial in journal.trials if trial.score is not None or not budget.retry]

    def known() -> list[Trial]:
        return [*before, *journal.trials[earlier:]]

    def may_start() -> bool:
        failures = takewhile(lambda trial: trial.status is Status.FAILED, reversed(journal.trials[earlier:]))
        return (
            not exhausted and len(list(failures)) < _HOPELESS and budget.allows(journal.trials, len(pending))
        )

    def propose(rng: np.random.Generator) -> Proposal | None:
        trials, waiting = known(), list(journal.begun.values())
        seen = {other.identity for other in (*waiting, *(trial.proposal for trial in trials))}
        for _ in range(_OFFERS):
            offer = strategy.propose(space, sources, trials, waiting, rng)
            if not isinstance(offer, Proposal | None):
                raise TypeError(f"A strategy must return Proposal(config) or None, and not {offer!r}.")
            if offer is None or offer.identity not in seen:
                return offer
        return None

    while True:
        while may_start() and executor.idle:
            number = next(numbers)
            rng = np.random.default_rng([seed, number])
            trial_seed = int(rng.integers(2**31))
            if (proposal := journal.begun.get(number) or propose(rng)) is None:
                exhausted = True
                break
            journal.begin(number, proposal)
            if not may_start():  # Proposing took the time that was left.
                break
            executor.submit(number, budget.job(proposal, trial_seed, known()))
            pending[number] = proposal, trial_seed
            yield Running(number, proposal)
        if not pending:
            return

        number, news = executor.wait()
        if isinstance(news, Progress):
            yield Running(number, pending[number][0], news)
        elif (
            news.score is None
            and (news.lost or news.status is Status.TIMED_OUT)
            and time.time() > budget.deadline
        ):
            del pending[number]  # It never had its chance, and a later sitting will run it.
        elif news.lost and number not in retried:
            if news.status is Status.FAILED:  # Otherwise it was still waiting for a worker.
                retried.add(number)
            executor.submit(number, budget.job(*pending[number], known()))
        else:
            proposal, trial_seed = pending.pop(number)
            measures = {field.name: getattr(news, field.name) for field in fields(Measures)}
            trial = Trial(number=number, proposal=proposal, seed=trial_seed, **measures)
            if appraise and trial.score is not None:
                trial = replace(trial, contribution=appraise(news.arrays))
            journal.commit(trial, news.arrays)
            yield trial
