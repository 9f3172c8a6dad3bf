import re
import subprocess
from pathlib import Path

from helpers import REPOSITORY


def test_the_manuals_examples_run_in_order(tmp_path: Path) -> None:
    script = "trap 'jobs -p | xargs -r kill' EXIT\n"
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", (REPOSITORY / "docs/daemon.md").read_text(), re.DOTALL):
        if language == "python":
            script += f"python - <<'END'\n{code}END\n"
        elif not code.startswith("torchrun"):  # the example's own test runs that one
            script += code
    subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=tmp_path, check=True, timeout=300)
    assert '"stopped"' in (tmp_path / "feed/rank-0/end.json").read_text()
