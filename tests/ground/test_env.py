import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import ground.env  # noqa: F401
from flightsw.errors import InputError
from ground import load_scenario
from ground.sim.fleet import fly
from ground.sim.reward import Cost


@pytest.mark.parametrize("scenario", ["reference", "odyssey", "odyssey-steered"])
@pytest.mark.filterwarnings("error")
def test_the_environment_passes_gymnasiums_checker(scenario):
    check_env(gymnasium.make("Aerobrake-v0", scenario=scenario).unwrapped, skip_render_check=True)


def test_the_single_and_vector_forms_fly_the_same_case():
    options = {"scenario": "odyssey", "guard": True}
    single = gymnasium.make("Aerobrake-v0", **options)
    vector = gymnasium.make_vec("Aerobrake-v0", 3, **options)
    assert (single.reset(seed=4)[0] == vector.reset(seed=4)[0][0]).all()
    ended = False
    while not ended:
        observation, reward, ended, _, totals = single.step(6)
        _, rewards, all_ended, _, info = vector.step(np.full(3, 6))
        assert (reward, ended) == (rewards[0], all_ended[0])
    assert (observation == info["final_obs"][0]).all()
    assert totals["outcome"] == info["final_info"]["outcome"][0] == "reached"


def test_the_rewards_of_an_episode_add_up_to_the_cost_that_tuning_uses():
    scenario = load_scenario("reference")
    coast = np.eye(13, dtype=np.float32)[6]
    costs = Cost(scenario).of_cases(fly(scenario, 2, 4, policy=lambda _: [coast] * 2, guard=True))
    vector = gymnasium.make_vec("Aerobrake-v0", 2, scenario="reference", guard=True)
    vector.reset(seed=4)
    returns, flying = np.zeros(2), np.ones(2, bool)
    while flying.any():
        _, rewards, ended, _, _ = vector.step(np.full(2, 6))
        returns += rewards * flying
        flying &= ~ended
    assert abs(costs[0] - costs[1]) > 0.1
    assert returns[0] - returns[1] == pytest.approx(costs[1] - costs[0], abs=0.02)


def test_a_timeout_truncates():
    env = gymnasium.make(
        "Aerobrake-v0", scenario=load_scenario("reference", ["limits.max_passes=1"])
    )
    env.reset(seed=0)
    assert env.step(6)[2:4] == (False, True)


def test_a_wrong_action_or_feature_is_refused():
    vector = gymnasium.make_vec("Aerobrake-v0", 1, scenario="reference")
    with pytest.raises(InputError, match="expected 0 to 12"):
        vector.step(np.array([-1]))
    with pytest.raises(InputError, match="no feature 'speed'"):
        gymnasium.make_vec("Aerobrake-v0", 1, features=["speed"])


@pytest.mark.parametrize("actions", [[6], [6.0, 6.5], [6, 13]])
def test_actions_of_the_wrong_number_or_kind_are_named(actions):
    vector = gymnasium.make_vec("Aerobrake-v0", 2, scenario="reference", render_mode=None)
    vector.reset(seed=1)
    with pytest.raises(InputError, match="expected"):
        vector.step(actions)


def short_cases(count, **options):
    """Each case is truncated by its second step."""
    scenario = load_scenario("reference", ["limits.max_passes=2"])
    return gymnasium.make_vec("Aerobrake-v0", count, scenario=scenario, **options)


def first_observations(seed, cases):
    return short_cases(cases).reset(seed=seed)[0]


@pytest.mark.filterwarnings("error")
def test_gymnasiums_observation_wrappers_take_the_vector_form():
    wrappers = gymnasium.wrappers.vector
    scaled = wrappers.TransformObservation(short_cases(4), lambda rows: 2 * rows)
    vector = wrappers.RecordEpisodeStatistics(wrappers.NormalizeObservation(scaled))
    observations, _ = vector.reset(seed=3)
    assert abs(observations).max() < 2 < abs(first_observations(3, 4)).max()
    infos = [vector.step(np.full(4, 6))[4] for _ in range(5)]
    assert ["episode" in info for info in infos] == [False, True, False, False, True]
    assert infos[4]["episode"]["l"].tolist() == [2] * 4


@pytest.mark.parametrize(("mode", "steps"), [("NextStep", 3), ("SameStep", 2)])
def test_the_next_case_starts_when_the_mode_says(mode, steps):
    vector = short_cases(2, autoreset_mode=mode)
    vector.reset(seed=3)
    for _ in range(steps):
        observations, rewards, _, truncated, _ = vector.step(np.full(2, 6))
    assert (observations == first_observations(3, 4)[2:]).all()
    assert truncated.tolist() == (rewards != 0).tolist() == [mode == "SameStep"] * 2


def test_a_reset_mask_leaves_the_others_flying():
    vector = short_cases(3, autoreset_mode="Disabled")
    vector.reset(seed=3)
    flying = vector.step(np.full(3, 6))[0]
    observations, _ = vector.reset(options={"reset_mask": np.array([False, True, False])})
    assert (observations[::2] == flying[::2]).all()
    assert (observations[1] == first_observations(3, 6)[4]).all()
    assert vector.step(np.full(3, 6))[3].tolist() == [True, False, True]
    with pytest.raises(InputError, match="spacecraft 0 has ended"):
        vector.step(np.full(3, 6))
    with pytest.raises(InputError, match="expected 3 booleans"):
        vector.reset(options={"reset_mask": [1]})


def test_steered_panels_are_observed_and_steered_in_each_pass():
    env = gymnasium.make("Aerobrake-v0", scenario="odyssey-steered", guard=True)
    features = env.unwrapped.features
    (observation, _), ended, sheds = env.reset(seed=4), False, False
    while not ended:  # make the deepest burn that the guard accepts
        sheds |= observation[features.index("shed_drag")] > 0
        observation, _, ended, _, totals = env.step(env.unwrapped.action_masks().argmax())
    assert sheds
    assert totals["outcome"] == "reached"
    assert totals["days"] < 12  # with fixed panels, `odyssey` takes about 20
    assert totals["panel_travel_deg"] > 4 * totals["passes"] + 90  # more than the drive's checks
    assert "shed_drag" not in gymnasium.make("Aerobrake-v0").unwrapped.features
