"""Files as editors save them, and surroundings that should change nothing."""

import json
import re
import subprocess

import pytest

SAVINGS = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: text.encode("utf-16-be"),
}
CLEAN = '"steps": 100000, "learning_rate": 0.001, "norm_obs": true'
TYPINGS = [
    f"// mine\n/* and more */ {CLEAN}",
    '"steps": 1e5, "learning_rate": "0.001", "norm_obs": "True"',
    '"steps": "100_000", "learning_rate": 1E-3, "norm_obs": true',
]
MISTAKES = {
    '"steps": 100_000': "not valid JSON",
    '"norm_obs": True': "not valid JSON",
    '"learning_rate": "0,001"': "not '0,001'",
    '"steps": 5, "steps": 6': "is given twice",
    '"stesp": 5': "did you mean 'steps'",
}
SUITE = '{"seeds": 1, "rows": [{"agent": "ppo", "env": "CartPole", "settings": {\n%s}}]}'


def test_settings_give_the_clean_result_or_name_the_line(hone):
    def config_from(contents):
        (hone.folder / "mine.json").write_bytes(contents)
        result = hone.json("train ppo cartpole --no-preset --stop-at 0 --config mine.json")
        return (hone.folder / result["run"] / "config.json").read_text()

    text = f"{{\n{CLEAN}\n}}\n"
    clean = config_from(text.encode())
    assert '"learning_rate": 0.001' in clean
    for save in SAVINGS.values():
        assert config_from(save(text)) == clean
    for typed in TYPINGS:
        assert config_from(f"{{{typed}}}".encode()) == clean
    for mistake, cause in MISTAKES.items():
        for command, form in {"train ppo cartpole --config": "{\n%s}", "bench": SUITE}.items():
            (hone.folder / "mine.json").write_text(form % mistake)
            message = hone.refuses(f"{command} mine.json")
            assert "mine.json, line 2" in message
            assert cause in message


@pytest.mark.parametrize("saving", SAVINGS)
def test_suites_and_logs_give_the_clean_result(hone, run, saving):
    suite = hone.folder / "suite.json"
    suite.write_text(SUITE % '"steps": "2_000" // short\n')
    logs = [hone.folder / "run/metrics.jsonl", hone.folder / "theirs/monitor.csv"]
    logs[1].parent.mkdir()
    logs[1].write_bytes((hone.folder / "run/monitor.csv").read_bytes())

    def results(out):
        hone("plot run theirs -o curves.csv")
        score = hone.json(f"bench suite.json --out {out}")["rows"][0]["score"]
        return score, (hone.folder / "curves.csv").read_text()

    clean = results("clean")
    for path in [suite, *logs]:
        path.write_bytes(SAVINGS[saving](path.read_text()))
    assert results("saved") == clean


def test_a_last_row_with_no_line_end_is_left_out_with_a_warning(hone):
    (hone.folder / "monitor.csv").write_text("r,l,t\n5,10,1\n7,10,2")
    assert "line 3 is left out" in hone("plot . -o curve.csv").stderr
    assert len((hone.folder / "curve.csv").read_text().splitlines()) == 2


def test_a_comma_decimal_locale_and_foreign_paths_change_nothing(hone):
    def work(folder):
        run = f"{folder}/run"
        flags = "--steps 2000 --set learning_rate=0.0005 --set final_eval_episodes=3"
        hone(f"train ppo pendulum {flags} --stop-at 1 --out", run)
        score = hone.json("resume", run)["eval"]
        hone("export --prefix mine", run, "-o", f"{folder}/policy.h")
        hone("record --steps 3", run, "-o", f"{folder}/still.png")
        for ending in ("csv", "svg"):
            hone("plot --label mine", run, "-o", f"{folder}/curve.{ending}")
        names = ["run/config.json", "run/policy.safetensors", "curve.csv", "curve.svg", "still.png"]
        code = (hone.folder / folder / "policy.h").read_text().partition("#include")[2]
        assert re.search(r"\d\.\d+e-01f", code)
        return score, code, [(hone.folder / folder / name).read_bytes() for name in names]

    plain = work("plain")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", hone.folder / "de"], check=True)
    hone.environment |= {"LOCPATH": str(hone.folder), "LC_ALL": "de"}
    point = subprocess.check_output(["locale", "decimal_point"], env=hone.environment, text=True)
    assert point == ",\n"
    assert work("мои опыты 実験") == plain
    assert json.loads(plain[2][0])["learning_rate"] == 0.0005
