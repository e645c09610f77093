import shlex
from pathlib import Path

import pytest

from bcnet.cli.parser import Parser
from bcnet.cli.train import make_parser
from bcnet.errors import BcnetError
from tests.support import ROOT, assert_refused, bcnet


@pytest.fixture(autouse=True)
def in_a_scratch_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", "/home/ann")


def read(line, **flag_files):
    for name, content in flag_files.items():
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return make_parser().read(shlex.split(line))


@pytest.mark.parametrize(
    "line", ["--nb-epoch 7", "--nb_epoch=7", "-nb_epoch=7", "-n 7", "-n7", "-sn 7", "-n 1 -n=7"]
)
def test_spellings_of_a_flag(line):
    assert read(line).epochs == 7
    assert read("--flagfile f", f=line).epochs == 7


def test_a_later_flag_replaces_an_earlier_one():
    assert read("-n 1 --flagfile=f", f="-n 2").epochs == 2
    assert read("--flagfile=f -n 1").epochs == 1
    assert read("--flagfile=f --flagfile=g", g="-n 3").epochs == 3


@pytest.mark.parametrize("name", ["mirror", "quiet"])
@pytest.mark.parametrize("off", ["--no{}", "--no-{}", "--no_{}", "--{}=false", "--{}=0"])
def test_a_switch_can_be_turned_off_and_on_again(name, off):
    off = off.format(name)
    assert getattr(read(f"--flagfile=f {off}", f=f"--{name}"), name) is False
    assert getattr(read(f"{off} --{name}=True"), name) is True


@pytest.mark.parametrize("words", ["-i A B", "-i A\n-i B", "--input_folder=A\n-i\nB"])
def test_paths_add_up(words):
    assert read(words).inputs == read("--flagfile=f", f=words).inputs == ["A", "B"]


def test_only_typed_paths_replace_a_flag_files():
    files = {"f": "-i A\n--validation V", "g": "-i B"}
    assert read("--flagfile=f --flagfile=g", **files).inputs == ["A", "B"]
    for line in ("-i C --flagfile=f -i D", "--flagfile=f -si C D"):
        assert (read(line).inputs, read(line).validation) == (["C", "D"], ["V"])


def test_a_list_of_paths_ends_where_a_flag_file_starts_or_ends():
    parser = Parser("command", "")
    parser.add_argument("model")
    parser.add_paths("-i")
    Path("f").write_text("-i A")
    Path("g").write_text("M")
    for line, paths in (
        ("-i B --flagfile=f M", "B"),
        ("--flagfile=f M", "A"),
        ("-i B --flagfile=g", "B"),
    ):
        arguments = parser.read(line.split())
        assert (arguments.model, arguments.i) == ("M", [paths])


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("--input=track 1/drive 4 bend/", "track 1/drive 4 bend/"),
        ('--input="track 1" # the lake', "track 1"),
        ("--input = track - copy  # the lake", "track - copy"),
        ("--input=lap #2 --seed=1", "lap #2"),
        ("--input=a=b -s", "a=b"),
        ("-i 'track 1'", "track 1"),
        ("-i “track 1”", "track 1"),
        ("-i Bob's", "Bob's"),
        ("-i run#2 #comment", "run#2"),
        (r"-i C:\data\new", r"C:\data\new"),
        ("-i lap \\\n  -s", "lap"),
        ("--input=~/laps", "/home/ann/laps"),
        ("-i ~/laps", "/home/ann/laps"),
        ("\ufeff# mine\r\n\r\n// also\r\n\t--input=café \r\n", "café"),
    ],
)
def test_a_path_in_a_flag_file(line, path):
    assert read("--flagfile=f", f=line).inputs == [path]


@pytest.mark.parametrize("include", ["--flagfile=base flags", "--flagfile 'base flags'"])
def test_flag_files_nest(include):
    files = {"f": f"-n 1\n{include}\n--seed=2\n-i B", "base flags": "\ufeff-n 3\n--seed=4\n-i A"}
    arguments = read("--flagfile=f", **files)
    assert (arguments.epochs, arguments.seed, arguments.inputs) == (3, 2, ["A", "B"])
    assert read("--flagfile=f -i C").inputs == ["C"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("-s\n--nb_epocs=3", "f:2: unknown flag --nb_epocs; did you mean --nb-epoch?"),
        ("-z", "f:1: unknown flag -z"),
        ("--mirror=maybe", "f:1: --mirror takes true or false, not 'maybe'"),
        ("--flagfile=./f", "f:1: the flag file ./f includes itself"),
        ("--flagfile", "f:1: --flagfile needs a file's name"),
        ("-o", "argument -o/--output: expected one argument"),
    ],
)
def test_a_mistake_is_one_line(capsys, content, message):
    with pytest.raises(SystemExit, match="2"):
        read("--flagfile=f x.keras", f=content)
    assert capsys.readouterr().err == f"bcnet-train: {message}\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [("--flagfile=gone", "f:1: gone: cannot read"), ("-s".encode("utf-16"), "f: .* not UTF-8")],
)
def test_an_unreadable_flag_file_is_named(content, message):
    with pytest.raises(BcnetError, match=message):
        read("--flagfile=f", f=content)


def test_a_command_reports_it_without_a_traceback():
    assert_refused(bcnet("convert", "--flagfile=gone"), "gone: cannot read the flag file")


def test_the_shipped_flag_files_parse():
    models = {read(f"--flagfile='{path}'").model for path in ROOT.glob("*.flags")}
    assert models == {"nvidia", "pooled", "compact"}
