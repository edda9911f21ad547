"""Generated accounts and payments with fraud: `python benchmarks/business/payments.py FOLDER [ACCOUNTS]`.

Nothing here is real. Each account is reviewed two weeks after it opens, and 3% are fraud, of three kinds:

- Rings open together, share devices, and pass round sums among themselves. So do some honest families.
- Bursts send many payments to strangers within an hour, mostly at night. Payrolls do so by day.
- Invented persons have throwaway mail, and notes that hint at it.

The data drifts: bursts grow commoner, fraud moves from cash to crypto, its words change, and prices rise.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

DAYS, REVIEW_DAYS, START = 360, 14, pd.Timestamp("2025-01-01")
HONEST, FAMILY, PAYROLL, RING, BURST, INVENTED = range(6)
TYPES = np.array(["card", "transfer", "bill", "cash", "crypto"])
PLAIN = np.array(
    "customer called about card address updated branch visit statement requested salary mortgage question "  # noqa: SIM905
    "password reset app travel notice limit raised student pension moved house letter sent".split()
)
EARLY_HINTS = np.array(["mismatch", "blurry", "urgent"])
LATE_HINTS = np.array(["mismatched", "deepfake", "urgently"])
MEMOS = np.array(["", "rent", "groceries", "invoice", "thanks", "gift", "loan repayment", "dinner", "salary"])


@dataclass(frozen=True)
class Payments:
    """`accounts` has every label, in `fraud`."""

    accounts: pd.DataFrame
    payments: pd.DataFrame

    def until(self, day):
        """The accounts that were reviewed, and the payments that were made, before a day."""
        end = START + pd.Timedelta(days=day)
        return Payments(
            self.accounts[self.accounts["reviewed"] < end], self.payments[self.payments["time"] < end]
        )


def generate(count=20_000, seed=0):
    """With about 25 payments for each account."""
    rng = np.random.default_rng(seed)
    opened = np.sort(rng.uniform(0, DAYS - REVIEW_DAYS, count))
    kinds, circles = _kinds(opened, rng)
    ids = np.char.add("A", (100_000 + rng.permutation(count)).astype(str))
    parts = [_everyday(opened, rng), _in_circles(opened, kinds, circles, rng), _bursts(opened, kinds, rng)]
    rows = pd.concat(parts).query("source != target and day < @DAYS").sort_values("day")
    payments = pd.DataFrame(
        {
            "from": ids[rows["source"]],
            "to": ids[rows["target"]],
            "amount": rows["amount"].to_numpy().round(2),
            "type": TYPES[rows["type"]],
            "memo": MEMOS[rows["memo"]],
            "time": _dates(rows["day"].to_numpy()),
        }
    )
    return Payments(_accounts(ids, opened, kinds, circles, rng), payments)


def _kinds(opened, rng):
    """Each account's kind, and for those in a ring or a family, its number."""
    count, lateness = len(opened), opened / DAYS
    draw = rng.random(count)
    kinds = np.select(
        [draw < 0.008, draw < 0.012 + 0.012 * lateness, draw > 0.98], [INVENTED, BURST, PAYROLL]
    )
    circles = np.full(count, -1)
    for number in range(count // 150):
        nearby = rng.integers(count) + rng.integers(count // 20, size=rng.integers(4, 12))
        members = nearby[nearby < count]
        kinds[members], circles[members] = RING if rng.random() < 0.25 else FAMILY, number
    return kinds, circles


def _accounts(ids, opened, kinds, circles, rng):
    count, invented = len(ids), kinds == INVENTED
    throwaway = rng.random(count) < np.where(invented, 0.6, 0.02)
    domains = np.where(throwaway, 5000 + rng.integers(40, size=count), rng.zipf(1.4, count) % 3000)
    shared = (circles >= 0) & (rng.random(count) < np.where(kinds == RING, 0.6, 0.3))
    hinted = rng.random(count) < np.where(invented, 0.6, 0.02)
    hints = np.where(opened > 0.55 * DAYS, rng.choice(LATE_HINTS, count), rng.choice(EARLY_HINTS, count))
    notes = [
        " ".join([*words[:length], hint if is_hinted else ""]).strip()
        for words, length, hint, is_hinted in zip(
            rng.choice(PLAIN, (count, 9)), rng.integers(10, size=count), hints, hinted, strict=True
        )
    ]
    return pd.DataFrame(
        {
            "account": ids,
            "opened": _dates(opened),
            "reviewed": _dates(opened + REVIEW_DAYS),
            "born": _dates(-365 * rng.uniform(18, np.where(kinds == RING, 45, 75))).normalize(),
            "country": rng.choice(["US", "GB", "DE", "FR", "BR"], count, p=[0.5, 0.2, 0.15, 0.1, 0.05]),
            "mail_domain": np.char.add(
                np.char.add("mail", (domains * 7919 % 10_007).astype(str)), ".example"
            ),
            "device": np.char.add(
                "D", np.where(shared, count + circles, rng.integers(count // 3, size=count)).astype(str)
            ),
            "deposit": rng.lognormal(6 - 0.5 * invented, 1.3).round(2),
            "noise": rng.normal(size=count).round(3),
            "note": notes,
            "fraud": (kinds >= RING) ^ (rng.random(count) < 0.002),
        }
    )


def _everyday(opened, rng):
    """To accounts that are open by then, and most often to a few popular ones."""
    count = len(opened)
    sources = np.repeat(np.arange(count), rng.poisson(rng.lognormal(2.95, 0.7, count)))
    days = (
        np.ceil(opened[sources] + rng.exponential(25, len(sources)))
        + rng.normal(14, 4, len(sources)) % 24 / 24
    )
    popularity = rng.pareto(1.3, count).clip(max=count / 100).cumsum()
    reach = popularity[np.searchsorted(opened, days) - 1]
    targets = np.searchsorted(popularity, reach * rng.random(len(sources)))
    amounts = rng.lognormal(3.5 + rng.normal(0, 0.6, count)[sources] + 0.4 * days / DAYS, 1)
    types = rng.choice(5, len(sources), p=[0.45, 0.25, 0.2, 0.07, 0.03])
    return _rows(sources, targets, days, amounts, types, rng.integers(len(MEMOS), size=len(sources)))


def _in_circles(opened, kinds, circles, rng):
    members = np.flatnonzero(circles >= 0)
    members = members[np.argsort(circles[members], kind="stable")]
    sources = np.repeat(members, rng.poisson(5, len(members)))
    first, last = (np.searchsorted(circles[members], circles[sources], side) for side in ("left", "right"))
    targets, in_ring = members[rng.integers(first, last)], kinds[sources] == RING
    days = np.maximum(opened[sources], opened[targets]) + rng.exponential(np.where(in_ring, 4, 12))
    amounts = rng.lognormal(np.where(in_ring, 5.3, 4.5), 0.8)
    amounts = np.where(
        rng.random(len(days)) < np.where(in_ring, 0.7, 0.3), np.ceil(amounts / 50) * 50, amounts
    )
    memos = np.where(in_ring & (rng.random(len(days)) < 0.4), 6, rng.integers(len(MEMOS), size=len(days)))
    return _rows(sources, targets, days, amounts, np.ones(len(days), int), memos)


def _bursts(opened, kinds, rng):
    senders = np.flatnonzero((kinds == BURST) | (kinds == PAYROLL))
    is_fraud = kinds[senders] == BURST
    hours = rng.normal(np.where(is_fraud, 3, 12), 3.5) % 24
    starts = np.ceil(opened[senders] + rng.uniform(0, REVIEW_DAYS - 1, len(senders))) + hours / 24
    which = np.repeat(np.arange(len(senders)), 3 + rng.poisson(4, len(senders)))
    days = starts[which] + rng.random(len(which)) / 24
    targets = rng.integers(np.searchsorted(opened, days))
    cashed = rng.random(len(which)) < np.where(is_fraud[which], 0.5, 0.1)
    types = np.where(cashed, np.where(rng.random(len(which)) < days / DAYS, 4, 3), 1)
    amounts = rng.lognormal(5, 0.7, len(which))
    return _rows(senders[which], targets, days, amounts, types, rng.integers(len(MEMOS), size=len(which)))


def _rows(*columns):
    return pd.DataFrame(
        dict(zip(("source", "target", "day", "amount", "type", "memo"), columns, strict=True))
    )


def _dates(days):
    return START + pd.to_timedelta((86_400 * days).round(), "s")


if __name__ == "__main__":
    folder, made = Path(sys.argv[1]), generate(*map(int, sys.argv[2:]))
    folder.mkdir(parents=True, exist_ok=True)
    made.accounts.to_csv(folder / "accounts.csv", index=False)
    made.payments.to_csv(folder / "payments.csv", index=False)
