"""Train Stable-Baselines3's PPO on Aerobrake-v0, import the policy, and fly it.

python examples/stable_baselines.py --out sb3
"""

import argparse
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

import ground.env  # noqa: F401 (registers Aerobrake-v0)

STEPS = 400_000


class Spacecraft(VecEnv):
    """Adapts aerobrake's vector environment to Stable-Baselines3's `VecEnv` interface."""

    def __init__(self, scenario, count=128, **options):
        self.env = gymnasium.make_vec(
            "Aerobrake-v0", count, scenario=scenario, autoreset_mode="SameStep", **options
        )
        super().__init__(count, self.env.single_observation_space, self.env.single_action_space)

    def reset(self):
        observations, _ = self.env.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        # A timeout is a failed mission, so it counts as terminal and its value is not bootstrapped.
        observations, rewards, terminated, truncated, _ = self.env.step(self.actions)
        return observations, rewards, terminated | truncated, [{}] * self.num_envs

    def get_attr(self, attr_name, indices=None):
        return [getattr(self.env, attr_name)] * self.num_envs

    def set_attr(self, attr_name, value, indices=None):
        setattr(self.env, attr_name, value)

    def env_method(self, method_name, *args, indices=None, **kwargs):
        return getattr(self.env, method_name)(*args, **kwargs)

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    def close(self):
        self.env.close()


class Logits(torch.nn.Module):
    """The network to export: it takes unscaled features and returns a score for each action."""

    def __init__(self, model):
        super().__init__()
        seen = model.get_vec_normalize_env().obs_rms
        self.mean = torch.tensor(seen.mean, dtype=torch.float32)
        self.scale = torch.tensor(np.sqrt(seen.var + 1e-8), dtype=torch.float32)
        self.network = torch.nn.Sequential(
            *model.policy.mlp_extractor.policy_net, model.policy.action_net
        )

    def forward(self, features):
        return self.network((features - self.mean) / self.scale)


def make_learner(spacecraft, seed, learning_rate=3e-3, burn_prior=3.0, **settings):
    """Return a PPO learner. The defaults are the best that a search on `reference` found."""
    tuned = {"n_steps": 16, "batch_size": 512, "n_epochs": 2, "gae_lambda": 0.8, "ent_coef": 0.005}
    model = PPO(
        "MlpPolicy",
        VecNormalize(spacecraft, norm_reward=False, clip_obs=1e6),
        learning_rate=lambda left: learning_rate * left,
        seed=seed,
        device="cpu",
        **tuned | {"gamma": 1.0} | settings,
    )
    # Begin with small burns: a random walk of large ones soon leaves the atmosphere.
    burns = torch.tensor(spacecraft.env.actions_mps).abs()
    model.policy.action_net.bias.data -= burn_prior * burns / burns.max()
    return model


def aerobrake(*arguments):
    subprocess.run([sys.executable, "-m", "sil", *map(str, arguments)], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scenario", default="reference")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    options = parser.parse_args()
    scenario, out = options.scenario, options.out
    if out.exists():
        parser.error(f"--out {out}: it exists; expected a new folder")

    torch.set_num_threads(1)  # the fastest, for a network this small
    model = make_learner(Spacecraft(scenario), seed=0).learn(options.steps)
    features = model.get_env().get_attr("features")[0]
    out.mkdir(parents=True)
    onnx, folder = out / "sb3.onnx", out / "model"
    torch.onnx.export(Logits(model), (torch.zeros(1, len(features)),), onnx, dynamo=False)

    aerobrake(
        "import", onnx, "--features", ",".join(features), "--scenario", scenario, "--out", folder
    )
    laws = f"{folder},corridor"
    aerobrake("run", scenario, "--guidance", laws, "--cases", options.cases, "--out", out / "run")


if __name__ == "__main__":
    main()
