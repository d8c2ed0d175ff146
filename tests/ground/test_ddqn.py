import pytest
import torch

from ground.training.ddqn import Replay, double_q


def filled(rows, rewards, ends=()):
    """Return a buffer for one spacecraft, whose input at each step is the step's number."""
    replay = Replay(rows, members=1, features=1)
    for step, reward in enumerate(rewards):
        values = {"inputs": step, "actions": step % 13, "rewards": reward, "ended": step in ends}
        replay.add(**{name: torch.tensor(value) for name, value in values.items()})
    return replay


def drawn(replay, steps):
    """Map each sample's first step to its return, its last step and that step's discount."""
    torch.manual_seed(0)
    first, _, earned, last, weight = (
        part.flatten().tolist() for part in replay.sample(200, steps, 0.5)
    )
    return dict(zip(first, zip(earned, last, weight, strict=True), strict=True))


def test_a_return_is_discounted_and_stops_at_the_end_of_an_episode():
    samples = drawn(filled(10, [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0], ends={2}), steps=3)
    assert samples == {
        0: (1 + 1 + 1, 3, 0),
        1: (2 + 2, 4, 0),
        2: (4, 5, 0),
        3: (8 + 8 + 8, 6, 0.125),
    }


def test_a_full_ring_never_joins_its_newest_step_to_its_oldest():
    samples = drawn(filled(5, [0.0] * 12), steps=2)
    assert {first: last for first, (_, last, _) in samples.items()} == {7: 9, 8: 10, 9: 11}


def test_the_online_network_picks_and_the_target_network_values():
    online, target = torch.tensor([[0.0, 9.0, 1.0]]), torch.tensor([[5.0, 2.0, 7.0]])
    assert double_q(online, target).item() == pytest.approx(2)
