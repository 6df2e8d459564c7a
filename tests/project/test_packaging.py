import subprocess
import sys
import venv

from samples import write_steps
from support import REPOSITORY, Server


def test_an_installed_wheel_does_the_main_job_from_outside_the_checkout(run, tmp_path):
    def call(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout

    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", REPOSITORY)
    venv.create(tmp_path / "env")
    python, command = tmp_path / "env/bin/python", tmp_path / "env/bin/rollout-dash"
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    call(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", wheel)
    call(command, "detect", write_steps(run))
    call(python, "-m", "rollout_dashboard", "publish", run, "--out", "site")
    assert call(command, "skill").startswith(b"---\nname: rollout-dashboard")
    assert (run / "CUSTOMIZATION.md").exists()
    assert (tmp_path / "site/dashboard_lib/web/published/store.js").exists()
    call(sys.executable, "-m", "pip", "--python", python, "uninstall", "-y", "rollout-dashboard")
    with Server([python, run / "dashboard.py"], cwd=tmp_path) as server:
        assert server.get("rollouts")["total"] == 32
        assert server.request("dashboard_lib/web/main.js")[0] == 200
