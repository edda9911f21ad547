import copy
import time

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from headstart.nn.device import device as best_device
from headstart.nn.optimizer import Optimizer
from headstart.nn.training import LabelledBatch, Schedule, train_with_early_stopping

on_each_device = pytest.mark.parametrize("device", sorted({"cpu", best_device().type}))


@pytest.mark.parametrize(
    ("name", "reference"),
    [("adam", torch.optim.Adam), ("adamw", torch.optim.AdamW), ("sgd", torch.optim.SGD)],
)
@on_each_device
def test_optimizer_equals_torchs(device, name, reference):
    torch.manual_seed(0)
    ours, x = nn.Linear(4, 3, device=device), torch.randn(10, 4, device=device)
    theirs = copy.deepcopy(ours)
    optimizer = Optimizer([*ours.parameters(), nn.Parameter(torch.ones(1))], name, 0.05, 0.01)
    expected = reference(theirs.parameters(), lr=0.05, weight_decay=0.01)
    for _ in range(5):
        ours(x).square().mean().backward()
        optimizer.step()
        expected.zero_grad()
        theirs(x).square().mean().backward()
        expected.step()
    assert_close(ours.state_dict(), theirs.state_dict())


def train(validation_labels, *, scores=None, learning_rate=0.1, device="cpu", **options):
    """A linear model, for which a tensor of features stands in for the field."""
    torch.manual_seed(0)
    network, x, scores = nn.Linear(2, 2).to(device), torch.eye(2, device=device), iter(scores or [0] * 999)
    optimizer = Optimizer(network.parameters(), "sgd", learning_rate, 0)
    loss = nn.CrossEntropyLoss(reduction="none")
    batch = LabelledBatch(x, torch.tensor([0, 1], device=device), loss)
    examples = lambda: [batch], LabelledBatch(x, torch.tensor(validation_labels, device=device), loss)
    options = {"schedule": Schedule(epochs=50, patience=3), "score": lambda _: next(scores)} | options
    return network, train_with_early_stopping(network, optimizer, *examples, **options)


def test_it_stops_after_patience_and_restores_the_best_epoch():
    network, training = train([1, 0], scores=[0.1, 0.9, 0.2, 0.3, 0.4, 1.0])
    assert (training.epochs, training.best_epoch, training.timed_out) == (5, 2, False)
    assert_close(network.state_dict(), train([0, 1], schedule=Schedule(epochs=2))[0].state_dict())


def test_an_average_is_evaluated_now_and_then_and_at_the_end():
    reported = []
    schedule = Schedule(epochs=42, every=10, averaged=True)
    averaged, _ = train([0, 1], schedule=schedule, report=lambda epoch, _: reported.append(epoch))
    assert reported == [10, 20, 30, 40, 42]
    weights = [train([0, 1], schedule=Schedule(epochs=epoch))[0].weight.detach() for epoch in range(1, 43)]
    expected = weights[9]
    for epoch in range(11, 43):
        expected = expected + 10 / epoch * (weights[epoch - 1] - expected)
    assert_close(averaged.weight.detach(), expected)


def test_it_goes_on_while_only_the_loss_improves():
    _, training = train([0, 1])
    assert (training.epochs, training.best_epoch, training.timed_out) == (50, 50, False)


def test_a_deadline_that_has_passed_still_gives_one_epoch():
    _, training = train([0, 1], deadline=time.time() - 1)
    assert (training.epochs, training.timed_out) == (1, True)


@on_each_device
def test_divergence_is_an_error(device):
    with pytest.raises(FloatingPointError, match="diverged"):
        train([0, 1], learning_rate=float("inf"), device=device)
