import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_tables_of_settings_are_current_and_cover_every_agent(hone):
    script = [sys.executable, ROOT / "scripts/settings_tables.py", "--check", "--hone", hone.binary]
    result = subprocess.run(script, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")
    markers = [
        line.split()[2:-1]
        for page in (ROOT / "docs/agents").glob("*.md")
        for line in page.read_text(encoding="utf-8").splitlines()
        if line.startswith("<!-- settings:")
    ]
    documented = {name for names in markers for name in names}
    assert documented == {agent["name"] for agent in hone.json("list")["agents"]}
