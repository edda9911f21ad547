"""Optuna's distributions as our domains, and back."""

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from headstart.knowledge.domains import Choice, Domain, Range, plain


def domain_of(distribution: BaseDistribution) -> Domain:
    if isinstance(distribution, CategoricalDistribution):
        return Choice(tuple(map(plain, distribution.choices)))
    assert isinstance(distribution, IntDistribution | FloatDistribution)
    whole = isinstance(distribution, IntDistribution)
    step = distribution.step if whole or distribution.step is None else float(distribution.step)
    return Range(distribution.low, distribution.high, distribution.log, step)


def distribution_of(domain: Range) -> BaseDistribution:
    if isinstance(domain.step, int):
        return IntDistribution(int(domain.low), int(domain.high), log=domain.log, step=domain.step)
    return FloatDistribution(domain.low, domain.high, log=domain.log, step=domain.step)
