"""The command line that every command shares: flag files, spellings and one-line mistakes."""

import argparse
import difflib
import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from absl import flags

from bcnet.errors import BcnetError

_FLAGFILE = "--flagfile"

_FLAG = r"--?[A-Za-z][\w-]*"
# A comment, or a word. Quotes count only around a whole value, so Bob's is a plain name, and
# a backslash is part of a Windows path. As in absl, what follows "=" may hold spaces.
_FLAG_FILE_WORD = re.compile(
    rf"""\#.* | (?P<flag>{_FLAG})?(?(flag)\s*=\s*)(?:
        ["“](?P<double>[^"”]*)["”](?!\S) | '(?P<single>[^']*)'(?!\S)
        | (?P<bare>(?(flag).*?(?=\s*(?:$|(?<=\s)(?:\#(?!\S)|--[A-Za-z]|-[A-Za-z](?!\S))))|\S+))
    )""",
    re.VERBOSE,
)


class _PathList(argparse.Action):
    """Gathers typed paths and flag files' paths apart, and keeps the typed ones if any."""

    def __call__(self, parser: Any, namespace: Any, paths: Any, flag: str | None = None) -> None:
        lists = vars(namespace).setdefault("_path_lists", {})
        typed, filed = lists.setdefault(self.dest, ([], []))
        (filed if namespace.flagfile else typed).extend(paths)
        setattr(namespace, self.dest, typed or filed)


class Parser(argparse.ArgumentParser):
    """Flags as absl spells them, with argparse's short names and lists."""

    def __init__(self, prog: str, description: str) -> None:
        super().__init__(prog=prog, description=description, allow_abbrev=False)
        self.add_argument(
            _FLAGFILE, metavar="FILE", help="read flags from FILE; later flags replace earlier"
        )
        self.add_argument("--verbose", action="store_true", help="show TensorFlow's notices")
        self.add_argument("--quiet", action="store_true", help="hide progress bars")

    def add_paths(self, *names: str, **settings: Any) -> None:
        """A list of paths that grows when repeated. The command line's replaces a flag file's."""
        self.add_argument(*names, nargs="+", action=_PathList, **settings)

    def add_inputs(self, metavar: str = "DATA", **settings: Any) -> None:
        names = ("-i", "--input-folder", "--input")
        self.add_paths(*names, dest="inputs", metavar=metavar, **settings)

    def add_report(self) -> None:
        self.add_argument("--report", metavar="FILE", help="also write an HTML report")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")

    def read(self, argv: Sequence[str] | None = None) -> argparse.Namespace:
        """Parse `argv`, or the process's arguments."""
        typed = sys.argv[1:] if argv is None else argv
        words: list[str] = []
        for place, word in self._expand([("", word) for word in typed], ()):
            name, equals, value = word.partition("=")
            action = self._option_string_actions.get(name)
            if action and action.nargs == 0 and equals:
                try:
                    self._switch(words, name, on=flags.BooleanParser().parse(value))
                except ValueError:
                    self.error(f"{place}{name} takes true or false, not {value!r}")
            elif action:  # no shell expands ~ in a flag file, or after "="
                words.append(name + equals + os.path.expanduser(value))
            else:
                words.append(os.path.expanduser(word))
        arguments = self.parse_intermixed_args(words)
        vars(arguments).pop("_path_lists", None)
        return arguments

    def _switch(self, words: list[str], name: str, *, on: bool) -> None:
        spellings = self._option_string_actions[name].option_strings
        negative = [each for each in spellings if each.startswith("--no-")]
        if on:
            words.append(name)
        elif 0 < len(negative) < len(spellings):
            words.append(spellings[0] if name in negative else negative[0])
        else:
            words[:] = [word for word in words if word not in spellings]

    def _expand(
        self, placed_words: Sequence[tuple[str, str]], files: tuple[str, ...]
    ) -> Iterator[tuple[str, str]]:
        """Respell the words, and put each flag file's in its place."""
        remaining = iter(placed_words)
        for place, word in remaining:
            if word == "--":
                yield from ((place, word), *remaining)
                return
            word = self._respell(word, place)
            name, equals, path = word.partition("=")
            if name != _FLAGFILE:
                yield place, word
                continue
            path = os.path.expanduser(path if equals else next(remaining, ("", ""))[1])
            if not path:
                self.error(f"{place}{_FLAGFILE} needs a file's name")
            if os.path.realpath(path) in map(os.path.realpath, files):
                self.error(f"{place}the flag file {path} includes itself")
            # These marks tell `_PathList` where its paths are from, and end a list of them.
            yield place, f"{_FLAGFILE}={path}"
            yield from self._expand(_read_flag_file(path, place), (*files, path))
            yield place, f"{_FLAGFILE}={files[-1] if files else ''}"

    def _respell(self, word: str, place: str) -> str:
        """Accept underscores, one dash and `--noflag`, and name an unknown flag."""
        known = self._option_string_actions
        written, equals, value = word.partition("=")
        if written in known or not re.fullmatch(_FLAG, written):
            return word
        name = "--" + written.lstrip("-").replace("_", "-")
        if name in known:
            return name + equals + value
        switch = re.sub("^--no-?", "--", name)
        if switch in known and known[switch].nargs == 0 and not equals:
            return f"{switch}=false"
        if written[:2] in known:  # short flags run together, or with their value
            return word
        near = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
        self.error(f"{place}unknown flag {written}" + "".join(f"; did you mean {n}?" for n in near))


def _read_flag_file(path: str, named_at: str) -> list[tuple[str, str]]:
    """Each word, after the place that a message about it starts with.

    absl's own reader names no lines, and takes neither a byte-order mark nor `-i A B`.
    """
    try:
        with open(path, encoding="utf-8-sig") as file:
            lines = list(file)
    except OSError as error:
        raise BcnetError(f"{named_at}{path}: cannot read the flag file: {error.strerror}") from None
    except UnicodeError:
        raise BcnetError(f"{named_at}{path}: the flag file is not UTF-8 text") from None
    return [
        (f"{path}:{number}: ", word)
        for number, line in enumerate(lines, 1)
        for word in _words(line.strip())
    ]


def _words(line: str) -> Iterator[str]:
    if line.startswith("//"):  # absl's other comment
        return
    for match in _FLAG_FILE_WORD.finditer(line.removesuffix(" \\")):
        if not match[0].startswith("#"):
            value = match["double"] or match["single"] or match["bare"] or ""
            yield f"{match['flag']}={value}" if match["flag"] else value
