import os
import shutil
import subprocess
import sys

from tests.support import ROOT, write_recording


def test_an_install_works_away_from_the_checkout(tmp_path):
    source, target = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT / "bcnet", source / "bcnet")
    for name in ("setup.py", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    install = ["install", "-q", "--no-deps", "--no-build-isolation", "--target", target, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)

    def files(root):
        found = (root / "bcnet").rglob("*.*")
        return {path.relative_to(root) for path in found if path.suffix != ".pyc"}

    assert files(target) == files(ROOT)
    write_recording(tmp_path / "lap", 5)
    subprocess.run(
        [target / "bin/bcnet-inspect", "lap", "--report", "lap.html"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(target)},
        check=True,
    )
    assert (tmp_path / "lap.html").exists()
