"""`hone import`, held to what Stable-Baselines3 itself does with the same files."""

import base64
import io
import json
import math
import os
import pickle
import shutil
import subprocess
import sys
import zipfile
from typing import NamedTuple

import pytest

STEPS = 30
TASK = "gym:import_tasks:Task"


class Case(NamedTuple):
    algorithm: str
    policy: str = "MlpPolicy"
    obs: str = "vector"
    action: str = "discrete"
    policy_kwargs: dict | None = None
    arguments: dict | None = None
    # VecNormalize's arguments.
    normalize: dict | None = None
    frames: int = 1


SMALL = {"net_arch": [8]}
FEW_FEATURES = {"features_extractor_kwargs": {"features_dim": 12}}
SDE = {"use_sde": True}
CASES = {
    "ppo_normalized_stack": Case(
        "PPO",
        action="wide",
        policy_kwargs={"net_arch": {"pi": [9, 7], "vf": [5]}, "activation_fn": "ReLU"},
        arguments={"n_steps": 32, "batch_size": 16, "clip_range": 0.3},
        normalize={"epsilon": 0.5, "clip_obs": 1.0},
        frames=3,
    ),
    "ppo_sde": Case(
        "PPO", "MlpPolicy", "choices", "box", {"full_std": False, "use_expln": True}, SDE
    ),
    "ppo_cnn_stack": Case("PPO", "CnnPolicy", "photo", "choices", FEW_FEATURES, frames=2),
    "a2c_float_images": Case(
        "A2C",
        "CnnPolicy",
        "depth",
        "switches",
        FEW_FEATURES | {"normalize_images": False, "share_features_extractor": False},
    ),
    "recurrent_dict": Case(
        "RecurrentPPO",
        "MultiInputLstmPolicy",
        "sensors",
        "box",
        {"lstm_hidden_size": 6, "shared_lstm": True, "enable_critic_lstm": False},
        normalize={"norm_obs_keys": ["b"]},
    ),
    "recurrent": Case("RecurrentPPO", "MlpLstmPolicy", policy_kwargs={"lstm_hidden_size": 6}),
    "masked": Case("MaskablePPO", obs="discrete"),
    "dqn_flat_image": Case("DQN", obs="icon", policy_kwargs=SMALL, frames=2),
    "qrdqn_cnn": Case("QRDQN", "CnnPolicy", "photo", policy_kwargs=FEW_FEATURES),
    "ddpg": Case("DDPG", action="box", policy_kwargs=SMALL, normalize={}),
    "td3_shared_cnn": Case(
        "TD3",
        "CnnPolicy",
        "photo",
        "box",
        SMALL | FEW_FEATURES | {"share_features_extractor": True},
    ),
    "sac_camera_and_joints": Case(
        "SAC",
        "MultiInputPolicy",
        "robot",
        "box",
        SMALL | {"features_extractor_kwargs": {"cnn_output_dim": 5}},
        frames=2,
    ),
    "tqc_sde": Case(
        "TQC",
        action="box",
        policy_kwargs=SMALL | {"n_quantiles": 5, "n_critics": 3, "clip_mean": 0.3},
        arguments=SDE,
    ),
}


class Sb3:
    """Stable-Baselines3 and sb3-contrib, in this process."""

    def __init__(self, hone, package):
        self.np, self.torch = package("numpy"), package("torch")
        self.vec, self.tasks = package("stable_baselines3.common.vec_env"), package("import_tasks")
        self.classes = vars(package("sb3_contrib")) | vars(package("stable_baselines3"))
        self.torch.set_num_threads(1)
        self.hone, self.folder = hone, hone.folder
        shutil.copy(self.tasks.__file__, hone.folder)
        self.normalizer = hone.folder / "vecnormalize.pkl"

    def env(self, case):
        kind = self.tasks.MaskedTask if case.algorithm == "MaskablePPO" else self.tasks.Task
        return self.vec.DummyVecEnv([lambda: kind(case.obs, case.action)])

    def stacked(self, env, case):
        return self.vec.VecFrameStack(env, case.frames) if case.frames > 1 else env

    def save(self, case):
        """New weights have biases of zero and tiny heads, which would hide mistakes."""
        env = normalized = self.env(case)
        if case.normalize is not None:
            env = normalized = self.vec.VecNormalize(env, **case.normalize)
            env.reset()
            for _ in range(20):
                env.step([env.action_space.sample()])
            normalized.save(self.normalizer)
        options, arguments = dict(case.policy_kwargs or {}), dict(case.arguments or {})
        if "activation_fn" in options:
            options["activation_fn"] = getattr(self.torch.nn, options["activation_fn"])
        if "PPO" not in case.algorithm and case.algorithm != "A2C":
            arguments["buffer_size"] = 100
        model = self.classes[case.algorithm](
            case.policy, self.stacked(env, case), policy_kwargs=options, seed=1, **arguments
        )
        for weights in model.policy.parameters():
            spread = 0.7 / math.sqrt(weights[0].numel()) if weights.dim() > 1 else 0.1
            weights.data += spread * self.torch.randn_like(weights)
        model.save(self.folder / "model.zip")
        return model

    def command(self, case):
        task = TASK.replace("Task", "MaskedTask") if case.algorithm == "MaskablePPO" else TASK
        return (
            f"import model.zip --out run --env {task}"
            f" --set env.obs={case.obs} --set env.action={case.action}"
            + (" --normalizer vecnormalize.pkl" if case.normalize is not None else "")
        )

    def trace(self):
        program = self.hone.binary.with_name("trace_policy")
        output = subprocess.check_output(
            [program, "run/policy.safetensors", str(STEPS)], cwd=self.folder
        )
        return json.loads(output)

    def observation(self, space, floats):
        """From Hone's row, which has channels first."""
        if hasattr(space, "spaces"):
            return {key: self.observation(part, floats) for key, part in space.items()}
        array = self.np.array([floats.pop(0) for _ in range(math.prod(space.shape))], space.dtype)
        if len(space.shape) == 3 and space.shape[2] < 4:
            return array.reshape(space.shape[2], *space.shape[:2]).transpose(1, 2, 0)
        return array.reshape(space.shape)

    def value(self, policy, obs, action):
        """As Hone's `inspect` gives it, before any reward unit."""
        obs = policy.obs_to_tensor(obs)[0]
        if hasattr(policy, "q_net"):
            return policy.q_net(obs).max()
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(obs).mean(1).max()
        if hasattr(policy, "value_net"):
            return policy.predict_values(obs)
        values = policy.critic(obs, self.torch.tensor(policy.scale_action(action)))
        return min(values) if isinstance(values, tuple) else values.mean()

    def compare(self, model, env, unit=1):
        """`env` is of `import_tasks`, and goes through the observations that Hone acted on."""
        steps, task = self.trace(), env.unwrapped.envs[0]
        task.script = [self.observation(task.observation_space, [*x["obs"]]) for x in steps]
        obs, state, critic_state = env.reset(), None, None
        for step in steps:
            masks = {"action_masks": self.np.array(step["mask"], bool)} if step["mask"] else {}
            action, next_state = model.predict(obs, state, deterministic=True, **masks)
            self.np.testing.assert_allclose(step["action"], action.ravel(), rtol=0, atol=1e-5)
            with self.torch.no_grad():
                if next_state is None:
                    value = self.value(model.policy, obs, action)
                else:
                    critic_state = critic_state or model._last_lstm_states
                    tensor = model.policy.obs_to_tensor(obs)[0]
                    _, value, _, critic_state = model.policy(
                        tensor, critic_state, self.torch.zeros(1)
                    )
            assert step["value"] == pytest.approx(unit * value.item(), rel=1e-4, abs=1e-5)
            obs, state = env.step(action)[0], next_state
        assert len({str(step["action"]) + str(step["preferences"]) for step in steps}) > 2
        return steps

    def rewrite(self, member, change):
        """Replaces one member of model.zip with what `change` makes of its bytes."""
        with zipfile.ZipFile(self.folder / "model.zip") as old:
            members = {name: old.read(name) for name in old.namelist()}
        members[member] = change(members[member])
        with zipfile.ZipFile(self.folder / "model.zip", "w") as new:
            for name, data in members.items():
                new.writestr(name, data)

    def rewrite_tensors(self, more):
        def change(data):
            stream = io.BytesIO()
            self.torch.save(self.torch.load(io.BytesIO(data), weights_only=False) | more, stream)
            return stream.getvalue()

        self.rewrite("policy.pth", change)


@pytest.fixture
def sb3(gym, package):
    return Sb3(gym, package)


def config_of(hone, run="run"):
    return json.loads((hone.folder / run / "config.json").read_text())


def reward_unit(normalized):
    return math.sqrt(normalized.ret_rms.var + normalized.epsilon) if normalized.norm_reward else 1


@pytest.mark.parametrize("name", CASES)
def test_a_new_model_has_the_same_actions_and_values(gym, sb3, name):
    case = CASES[name]
    model = sb3.save(case)
    result = gym.json(sb3.command(case))
    assert result["agent"] == case.algorithm.lower().removeprefix("recurrent").removeprefix(
        "maskable"
    )
    assert (result["not_imported"], len(result["warnings"])) == ([], case.frames > 1)
    env, unit = sb3.env(case), 1
    if case.normalize is not None:
        env = sb3.vec.VecNormalize.load(sb3.normalizer, env)
        env.training, unit = False, reward_unit(env)
    sb3.compare(model, sb3.stacked(env, case), unit)
    config = config_of(gym)
    assert config.items() >= (case.arguments or {}).items()
    assert config["learning_rate"] == model.learning_rate


@pytest.mark.parametrize(
    ("algorithm", "task", "least_score"),
    [("DQN", "CartPole-v1", 475), ("PPO", "Acrobot-v1", -100), ("SAC", "Pendulum-v1", -250)],
)
def test_a_real_model_acts_alike_scores_exports_and_learns_on(
    gym, sb3, package, reference_dir, algorithm, task, least_score
):
    agent = algorithm.lower()
    folder = reference_dir / "sb3_models" / f"{agent}_{task}"
    normalizer = ["--normalizer", folder / "vecnormalize.pkl"] if agent == "ppo" else []
    result = gym.json(f"import --env {task} --out run", folder / f"{task}.zip", *normalizer)
    assert (result["agent"], result["warnings"]) == (agent, [])

    # These files name the package gym and hold old bytecode, so a new model gets their numbers.
    script = sb3.tasks.Task()
    real = package("gymnasium").make(task)
    script.observation_space, script.action_space = real.observation_space, real.action_space
    env, unit = sb3.vec.DummyVecEnv([lambda: script]), 1
    if normalizer:
        env = sb3.vec.VecNormalize(env, training=False)

        class Unpickler(pickle.Unpickler):
            def find_class(self, module, name):
                if module.startswith("numpy") and "random" not in module:
                    return super().find_class(module, name)
                return type(name, (), {"__init__": lambda *_: None})

        saved = Unpickler(io.BytesIO(normalizer[1].read_bytes())).load()
        vars(env.obs_rms).update(vars(saved.obs_rms))
        env.clip_obs, env.epsilon = saved.clip_obs, saved.epsilon
        unit = reward_unit(saved)
    options = {"dqn": {"net_arch": [256, 256]}, "sac": {"net_arch": [64, 64]}}.get(agent)
    arguments = SDE if agent == "sac" else {}
    model = sb3.classes[algorithm]("MlpPolicy", env, policy_kwargs=options, **arguments)
    with zipfile.ZipFile(folder / f"{task}.zip") as archive:
        weights = sb3.torch.load(io.BytesIO(archive.read("policy.pth")), map_location="cpu")
    model.policy.load_state_dict(weights)
    steps = sb3.compare(model, env, unit)

    assert gym.json("eval run --episodes 20")["mean"] > least_score
    gym("export run -o p.h")
    exported = package("test_export").run_c(gym.folder / "p.h", steps, package)
    for (action, _), step in zip(exported, steps, strict=True):
        sb3.np.testing.assert_allclose(action, step["action"], rtol=0, atol=1e-5)
    brief = "--steps 90 --set final_eval_episodes=20 --set n_envs=1 --out more"
    trained = gym.json(f"train {agent} {task} --config run/config.json --init-from run {brief}")
    assert trained["eval"]["mean"] > least_score


def test_what_only_training_needs_never_stops_an_import(gym, sb3):
    arguments = {"learning_rate": lambda left: left / 1000, "train_freq": (1, "episode")}
    case = Case(
        "SAC", action="box", policy_kwargs=SMALL, arguments=arguments | {"ent_coef": "auto_0.25"}
    )
    sb3.save(case)
    result = gym.json(sb3.command(case), "--set", "batch_size=7")
    assert result["not_imported"] == ["learning_rate", "train_freq"]
    config = config_of(gym)
    assert (config["batch_size"], config["ent_coef_init"]) == (7, pytest.approx(0.25))

    shutil.rmtree(gym.folder / "run")
    sb3.rewrite("data", lambda data: json.dumps(json.loads(data) | {"tau": 7}))
    result = gym.json(sb3.command(case))
    assert "tau" in result["not_imported"]
    assert "tau" in result["warnings"][0]


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def test_no_code_from_a_file_is_run(gym, sb3):
    case = Case("PPO")
    command = sb3.command(case)
    sb3.save(case)
    sb3.normalizer.write_bytes(pickle.dumps(Trap()))
    assert "posix.mkdir" in gym.refuses(command, "--normalizer", "vecnormalize.pkl")
    sb3.rewrite_tensors({"extra": Trap()})
    assert "posix.mkdir" in gym.refuses(command)
    trap = {":serialized:": base64.b64encode(pickle.dumps(Trap())).decode()}
    sb3.rewrite("data", lambda data: json.dumps(json.loads(data) | {"action_space": trap}))
    assert "in its action_space, it asks for 'posix.mkdir'" in gym.refuses(command)


def test_a_network_that_hone_lacks_is_refused_by_name(gym, sb3, package):
    class Own(package("stable_baselines3.common.torch_layers").FlattenExtractor):
        pass

    for word, case in {
        "ELU": Case("A2C", policy_kwargs={"activation_fn": "ELU"}),
        ".Own'": Case("A2C", policy_kwargs={"features_extractor_class": Own}),
        "squash_output": Case("PPO", "MlpPolicy", "vector", "box", {"squash_output": True}, SDE),
        "n_lstm_layers": Case("RecurrentPPO", "MlpLstmPolicy", policy_kwargs={"n_lstm_layers": 2}),
        "normaliser covers": Case("PPO", obs="icon", normalize={}),
    }.items():
        sb3.save(case)
        assert word in gym.refuses(sb3.command(case))
    sb3.classes["TRPO"]("MlpPolicy", sb3.env(Case("PPO"))).save(gym.folder / "model.zip")
    assert "TRPO" in gym.refuses("import model.zip --env CartPole --out run")
    sb3.save(Case("PPO"))
    sb3.rewrite_tensors({"mlp_extractor.policy_net.1.weight": sb3.torch.ones(1)})
    assert "mlp_extractor.policy_net.1.weight" in gym.refuses(sb3.command(Case("PPO")))


def test_spaces_that_do_not_fit_are_refused(gym, sb3):
    case = Case("PPO", action="box", frames=2)
    sb3.save(case)
    assert "Box(2), and the environment's are Discrete(2)" in gym.refuses(
        "import model.zip --env CartPole --out run"
    )
    assert "other bounds" in gym.refuses(sb3.command(case._replace(action="wide")))
    assert "observes Box(6), and the environment gives Discrete(7)" in gym.refuses(
        sb3.command(case._replace(obs="discrete"))
    )
    sb3.vec.VecNormalize(sb3.stacked(sb3.env(case), case)).save(sb3.normalizer)
    assert "wraps a VecFrameStack" in gym.refuses(sb3.command(case._replace(normalize={})))


def test_damaged_and_foreign_files_are_refused(gym, sb3):
    command, model = "import model.zip --env CartPole --out run", gym.folder / "model.zip"
    assert "no such file" in gym.refuses(command)
    sb3.save(Case("PPO"))
    sound = model.read_bytes()
    assert "'model.zip': it is damaged" in gym.refuses(command, "--normalizer", "model.zip")
    sb3.normalizer.write_bytes(pickle.dumps([1]))
    assert "holds a list" in gym.refuses(command, "--normalizer", "vecnormalize.pkl")
    sb3.rewrite("data", lambda data: data[:100])
    assert "damaged" in gym.refuses(command)
    model.write_bytes(sound[: len(sound) // 2])
    assert "cut short" in gym.refuses(command)
    with zipfile.ZipFile(model, "w") as archive:
        archive.writestr("notes.txt", "")
    assert "not a Stable-Baselines3 model" in gym.refuses(command)


def test_a_python_without_torch_is_named(hone, tmp_path_factory):
    bare = tmp_path_factory.mktemp("python") / "bare"
    bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
    bare.chmod(0o755)
    for python, word in (
        (bare, "lacks torch and numpy"),
        (bare.with_name("absent"), "not installed"),
    ):
        hone.environment["HONE_PYTHON"] = str(python)
        said = hone.refuses("import model.zip --env CartPole --out run")
        assert word in said
        assert "HONE_PYTHON" in said
