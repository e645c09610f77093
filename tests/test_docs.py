"""Each page's examples run as written, in order, and its links lead somewhere."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import bcnet
from bcnet.cli.train import make_parser
from tests.support import ROOT, environment, write_recording

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.M | re.S)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """What a reader is taken to have."""
    folder = tmp_path_factory.mktemp("reader")
    names = ("my_recording", "validation_lap", "recoveries", "drives/monday")
    for seed, name in enumerate(names):
        write_recording(folder / name, 10, seed=seed)
    write_recording(folder / "mycar/data", 10, size=(120, 160))
    bcnet.convert(folder / "my_recording", folder / "shards")
    for name in ("model", "old", "new"):
        bcnet.build_model("compact", seed=len(name)).save(folder / f"{name}.keras")
    return folder


@contextlib.contextmanager
def running(command, folder):
    """Run a command to its end, or leave a server running until the block ends."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment(PATH=path, PYTHONUNBUFFERED="1"),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        printed = ""
        while "Listening on" not in printed and (line := process.stdout.readline()):
            printed += line
        if "Listening on" not in printed:
            assert process.wait() == 0, f"{command}\n{printed}"
        try:
            yield
        finally:
            process.send_signal(signal.SIGTERM)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, workspace, tmp_path):
    shutil.copytree(workspace, tmp_path, dirs_exist_ok=True)
    for language, code in EXAMPLE.findall(page.read_text()):
        commands = [["bash", "-c", f"exec {line.rstrip(' &')}"] for line in code.splitlines()]
        with contextlib.ExitStack() as block:
            for command in commands if language == "sh" else [[sys.executable, "-c", code]]:
                block.enter_context(running(command, tmp_path))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [title.lower().replace(" ", "-") for title in titles]


def test_every_training_flag_and_public_name_is_documented():
    flags = set(re.findall(r"--[\w-]+", (ROOT / "docs/commands.md").read_text()))
    actions = make_parser()._actions[1:]
    assert [each.dest for each in actions if not flags & set(each.option_strings)] == []
    api = (ROOT / "docs/api.md").read_text()
    assert [name for name in bcnet.__all__ if f"`{name}" not in api] == []
    assert all(getattr(bcnet, name) for name in bcnet.__all__)
