"""The native MuJoCo tasks in the program. tests/envs/mujoco_test.cpp compares their steps."""

import inspect
import math

import pytest
from test_metrics import table

TASKS = [
    "InvertedPendulum",
    "InvertedDoublePendulum",
    "Reacher",
    "Swimmer",
    "Hopper",
    "HalfCheetah",
    "Walker2d",
    "Ant",
    "Humanoid",
]
QUIET = "--no-preset --set eval_every=0"


@pytest.fixture(autouse=True)
def _needs_mujoco(hone):
    hone.needs_mujoco()


def test_the_options_and_their_defaults_are_gymnasiums(hone, package):
    package("mujoco")
    registration = package("gymnasium.envs.registration")
    for task in TASKS:
        ours = {
            s["name"].removeprefix("env."): s["default"]
            for s in hone.json("describe", task)["settings"]
        }
        for name in ours:
            if name.endswith("_range"):
                ours[name] = tuple(map(float, ours[name].strip("[]").split(",")))
        constructor = registration.load_env_creator(registration.spec(f"{task}-v5").entry_point)
        theirs = {
            name: str(parameter.default) if name == "main_body" else parameter.default
            for name, parameter in inspect.signature(constructor).parameters.items()
            if name not in ("default_camera_config", "kwargs")
        }
        assert ours == theirs | {"max_episode_steps": 0}, task


def state_in(task, obs):
    """qpos and then qvel, at the start of an observation that hides nothing."""
    if task == "Reacher":
        return [*map(math.atan2, obs[2:4], obs[:2]), *obs[4:8], 0, 0]
    if task == "InvertedDoublePendulum":
        return [obs[0], *map(math.atan2, obs[1:3], obs[3:5]), *obs[5:8]]
    return obs


@pytest.mark.parametrize("task", TASKS)
def test_a_step_reports_the_numbers_in_gymnasiums_info(hone, package, task):
    package("mujoco")
    numpy = package("numpy")
    shown = "--set env.exclude_current_positions_from_observation=false"
    hone(f"record {task} -o step.csv --steps 1 {shown if task in TASKS[3:] else ''}")
    (row,) = table(hone.folder / "step.csv")

    def columns(prefix):
        return {k.removeprefix(prefix): float(v) for k, v in row.items() if k.startswith(prefix)}

    env = package("gymnasium").make(f"{task}-v5").unwrapped
    env.reset(seed=0)
    state = numpy.array(state_in(task, list(columns("obs_").values())))
    env.set_state(state[: env.model.nq], state[env.model.nq :][: env.model.nv])
    info = env.step(numpy.array(list(columns("action_").values())))[-1]
    numbers = {name: value for name, value in info.items() if numpy.ndim(value) == 0}
    assert columns("info_") == pytest.approx(numbers, abs=1e-5)


@pytest.mark.parametrize(
    ("task", "steps", "episodes", "least"),
    [("InvertedPendulum", 30_000, 3, 950), ("Hopper", 20_000, 30, 200)],
)
def test_a_policy_trained_here_scores_the_same_in_gymnasium(
    gym, package, task, steps, episodes, least
):
    package("mujoco")
    flags = f"--steps {steps} --set norm_obs=true --set final_eval_episodes={episodes}"
    here = gym.json(f"train ppo {task} {QUIET} {flags} --out run")["eval"]["mean"]
    there = gym.json(f"eval run --episodes {episodes} --env gym:{task}-v5")["mean"]
    assert here > least
    assert there == pytest.approx(here, rel=0.05)


# Each pause falls within an episode, with feet on the ground. The last two solve with PGS and with
# Newton's method from a warm start, and have ended episodes before.
@pytest.mark.parametrize(
    "run",
    [
        "sac halfcheetah --set batch_size=16",
        "ppo humanoid --set n_steps=50 --set n_envs=2 --set env.healthy_z_range=[0.6,inf]",
        "td3 walker2d --set batch_size=16 --set action_noise=normal",
    ],
)
def test_a_paused_run_resumes_exactly(hone, run):
    command = f"train {run} {QUIET} --steps 600 --set net_arch=[16] --set final_eval_episodes=1"
    hone(f"{command} --out unbroken")
    hone(f"{command} --out paused --stop-at 333")
    assert hone.policy("paused") != hone.policy("unbroken")
    assert "not exact" not in hone("resume paused").stderr
    assert hone.policy("paused") == hone.policy("unbroken")


def test_every_task_is_recorded_quietly_with_its_robot_in_view(hone, package):
    image = package("PIL.Image")
    for task in TASKS:
        assert hone(f"record {task} --steps 3 --size 600x400 --no-panel -o a.png").stderr == ""
        with image.open(hone.folder / "a.png") as picture:
            # The limbs are orange, and all else is blue or white.
            red = picture.convert("RGB").getchannel("R").point(lambda value: 255 * (value > 200))
            red.paste(0, mask=picture.getchannel("B").point(lambda value: 255 * (value > 130)))
            left, top, right, bottom = red.getbbox()
        assert 100 < left < right < 500, task
        assert 20 < top < bottom < 380, task
    assert [path.name for path in hone.folder.iterdir()] == ["a.png"]


def test_bad_options_get_one_line(hone):
    (hone.folder / "broken.xml").write_text("<mujoco>\n<worldbody>")
    cases = {
        "hopper --set env.frame_skip=0": "env.frame_skip takes a whole number from 1",
        "hopper --set env.healthy_z_range=[2,1]": "takes a lower and an upper bound",
        "swimmer --set env.healthy_reward=1": "unknown setting",
        "ant --set env.main_body=tail": "a body called 'tail', which 'ant.xml' lacks",
        "ant --set env.main_body=14": "a body number 14",
        "ant --set env.xml_file=broken.xml": "start the path of your own with ./",
        "ant --set env.xml_file=./broken.xml": "MuJoCo cannot load './broken.xml'",
        "ant --set env.xml_file=./absent.xml": "No such file",
    }
    for arguments, cause in cases.items():
        assert cause in hone.refuses(f"train ppo {arguments}"), arguments


def test_mujocos_warnings_and_errors_are_hones(hone):
    def write_model(size, gear):
        (hone.folder / "own.xml").write_text(f"""<mujoco><size memory="{size}"/><worldbody>
            <geom type="plane" size="9 9 1"/>
            <body pos="0 0 0.3"><freejoint name="root"/>
            <replicate count="60" offset="0.01 0 0"><geom size="0.1"/></replicate></body>
            </worldbody>
            <actuator><motor joint="root" gear="{gear}" ctrlrange="-1 1"/></actuator></mujoco>""")

    command = "record ant --set env.xml_file=./own.xml --set env.healthy_z_range=[0,9] -o a.png"
    write_model("1M", 1e15)
    assert "warning: MuJoCo: Nan, Inf or huge value" in hone(command, "--steps", "2").stderr
    write_model("64K", 1)
    assert "MuJoCo: mj_stackAlloc: out of memory" in hone(command, "--steps", "50", status=2).stderr
    assert sorted(path.name for path in hone.folder.iterdir()) == ["a.png", "own.xml"]
