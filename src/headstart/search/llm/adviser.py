"""The strategies in which a language model selects a retrieved design, or infers a new one from them."""

import json
import math
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np

from headstart.errors import InputError
from headstart.knowledge.records import Config, key
from headstart.knowledge.sources import Sources
from headstart.knowledge.space import Space
from headstart.search.llm.client import Fault, LanguageModel
from headstart.search.llm.prompt import MOST_REASON, Brief, Offer, prompt, reply_schema
from headstart.transfer.limits import ResourceLimits
from headstart.transfer.relevance import nearest, rank, shared_choices, similarities
from headstart.transfer.strategy import Proposal, Trial, by_score

_BETA = 0.8
_CANDIDATES, _EVIDENCE = 10, 3
_RANDOM_DRAWS = 200
_MOST_SECONDS = 120


@dataclass(frozen=True)
class Adviser:
    """Retrieves candidates by 0.8 R + 0.2 W around the last design, and asks `endpoint` for the next one.

    An unusable reply gets one retry, with the reason. Then, or with no endpoint, the top candidate stands.
    """

    endpoint: LanguageModel | None
    selects: bool
    brief: Brief
    statistics: Sequence[str]
    limits: ResourceLimits = field(default_factory=ResourceLimits)

    def propose(
        self,
        space: Space,
        sources: Sources,
        trials: Sequence[Trial],
        pending: Sequence[Proposal],
        rng: np.random.Generator,
    ) -> Proposal | None:
        taken = {key(proposal.config) for proposal in (*pending, *(trial.proposal for trial in trials))}
        last = trials[-1].proposal.config if trials else None
        alike = similarities(sources, self.statistics)
        offered = chain(_retrieved(space, sources, alike, last), _drawn(space, rng))
        candidates = list(islice(self._fresh(offered, set(taken)), _CANDIDATES))
        if not candidates:
            return None
        settings, top = nearest(sources, alike)[0][0].settings if sources else {}, candidates[0].config
        if not self.endpoint:
            return Proposal(top, settings, "is the top candidate")

        def read(reply: str) -> tuple[Config, str]:
            return self._design(_first_object(reply), space, candidates, taken)

        schema, faults = reply_schema(space, len(candidates), self.selects), list[str]()
        text = prompt(self.brief, sources.profile, space, trials, candidates, schema)
        if answer := self._consult(self.endpoint, text, schema, read, faults):
            return Proposal(
                answer[0],
                settings,
                f"the model says: {self.endpoint.redacted(answer[1])[:MOST_REASON]}",
                tuple(faults),
            )
        reason = f"is the top candidate, after no usable reply ({', '.join(faults)})"
        return Proposal(top, settings, reason, tuple(faults), fallback=True)

    def choose(self, space: Space, sources: Sources, trials: Sequence[Trial]) -> list[Trial]:
        return by_score(trials)

    def _consult(
        self,
        endpoint: LanguageModel,
        text: str,
        schema: dict[str, Any],
        read: Callable[[str], tuple[Config, str]],
        faults: list[str],
    ) -> tuple[Config, str] | None:
        """Both attempts together take at most half of what the trial may, which leaves time to train."""
        seconds = min((self.limits.seconds() if self.limits.seconds else math.inf) / 2, _MOST_SECONDS)
        deadline, messages = time.time() + seconds, [{"role": "user", "content": text}]
        endpoint.check(seconds / 2)
        for last in False, True:
            reply = ""
            try:
                return read(reply := endpoint.ask(messages, schema, deadline))
            except Fault as fault:
                faults.append(fault.kind)
                if last or not fault.retry or time.time() + (fault.wait or 0) >= deadline:
                    break
                time.sleep(fault.wait or 0)
                if fault.wait is None:
                    remark = (
                        f"That reply cannot be used: {fault}. Reply again, with JSON that fits the schema."
                    )
                    messages.append({"role": "assistant", "content": reply[:1000] or "(no reply)"})
                    messages.append({"role": "user", "content": remark})
        return None

    def _design(
        self, reply: dict[str, Any], space: Space, candidates: Sequence[Offer], taken: Collection[str]
    ) -> tuple[Config, str]:
        """A reply's values are only ever compared with the space's."""
        try:
            if not self.selects:
                config = space.canonical(space.assemble(lambda parameter: reply[parameter.name]))
            elif (number := str(reply["candidate"])) in map(str, range(1, len(candidates) + 1)):
                config = candidates[int(number) - 1].config
            else:
                raise InputError(f"the candidate must be a number from 1 to {len(candidates)}")
        except KeyError as error:
            raise Fault("malformed", f"it lacks {error}") from None
        except InputError as error:
            raise Fault("out of space", str(error)[:300].rstrip(".")) from None
        if key(config) in taken:
            raise Fault("repeated", "that design has been tried")
        if not self._fits(config):
            raise Fault("out of space", "that design would not fit in memory")
        reason = " ".join(str(reply.get("reason") or "nothing").split())
        return config, "".join(filter(str.isprintable, reason))

    def _fresh(self, candidates: Iterator[Offer], seen: set[str]) -> Iterator[Offer]:
        for candidate in candidates:
            if key(candidate.config) not in seen and self._fits(candidate.config):
                seen.add(key(candidate.config))
                yield candidate

    def _fits(self, config: Config) -> bool:
        return not self.limits.memory or self.limits.memory(config) < 1


def _retrieved(space: Space, sources: Sources, alike: np.ndarray, last: Config | None) -> Iterator[Offer]:
    ranking, configs = rank(sources, alike), sources.configs()
    merit = _BETA * ranking.relevance + (1 - _BETA) * (shared_choices(last, configs) if last else 0)
    similar = [source for source, _ in nearest(sources, alike)[:_EVIDENCE]]
    for row in ranking.order[np.argsort(-merit[ranking.order], kind="stable")]:
        if config := space.adopt(configs[row]):
            scores = (next(iter(source.scores[source.rows == row].tolist()), None) for source in similar)
            yield Offer(config, float(ranking.relevance[row]), tuple(scores))


def _drawn(space: Space, rng: np.random.Generator) -> Iterator[Offer]:
    return (Offer(space.sample(rng)) for _ in range(_RANDOM_DRAWS))


def _first_object(reply: str) -> dict[str, Any]:
    """A server that ignores the schema lets a model put its JSON in prose or after its thoughts."""
    text = reply.rpartition("</think>")[2]
    try:
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except ValueError, RecursionError:
        raise Fault("malformed", "it is not a JSON object") from None
