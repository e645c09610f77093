"""The command line that every command shares: flag files, spellings and one-line mistakes."""

import argparse
import difflib
import re
import shlex
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from absl import flags
from absl.flags import argparse_flags

from bcnet.errors import BcnetError

_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_INVISIBLE_MARK = "\ufeff"


class Parser(argparse_flags.ArgumentParser):
    """Flags as absl spells them, with argparse's short names and lists."""

    def __init__(self, prog: str, description: str) -> None:
        super().__init__(
            prog=prog, description=description, allow_abbrev=False, inherited_absl_flags=None
        )
        self._path_lists: list[str] = []
        self.add_argument(
            "--flagfile", metavar="FILE", help="read flags from FILE; later flags replace earlier"
        )
        self.add_argument("--verbose", action="store_true", help="show TensorFlow's notices")
        self.add_argument("--quiet", action="store_true", help="hide progress bars")

    def add_paths(self, *names: str, **settings: Any) -> None:
        """A list of paths that grows when repeated. The command line's replaces a flag file's."""
        action = self.add_argument(*names, nargs="+", action="extend", **settings)
        self._path_lists.append(action.dest)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")

    def read(self, argv: Sequence[str] | None = None) -> argparse.Namespace:
        """Parse `argv`, or the process's arguments."""
        typed: list[str] = []
        everything: list[str] = []
        words = iter(self._respell(sys.argv[1:] if argv is None else argv))
        for word in words:
            name, _, path = word.partition("=")
            if name == "--flagfile":
                everything += self._respell(_read_flag_file(path or next(words, "")))
                # Ends a list of paths, so that the next word typed is not swallowed by it.
                everything.append("--flagfile=")
            else:
                everything.append(word)
                typed.append(word)
        arguments = self.parse_intermixed_args(everything)
        lists = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        for action in self._actions:
            if action.dest in self._path_lists:
                lists.add_argument(
                    *action.option_strings, dest=action.dest, nargs="+", action="extend"
                )
        for dest, paths in vars(lists.parse_known_args(typed)[0]).items():
            if paths:
                setattr(arguments, dest, paths)
        return arguments

    def _respell(self, words: Sequence[str]) -> list[str]:
        """Accept underscores, `--noflag` and `--flag=false`, and name an unknown flag."""
        known = self._option_string_actions
        respelt = []
        for word in words:
            name, equals, value = word.partition("=")
            if not re.fullmatch(r"--[\w-]+", name):
                respelt.append(word)
                continue
            name = name.replace("_", "-")
            if name not in known and f"--no-{name[4:]}" in known and name.startswith("--no"):
                name = f"--no-{name[4:]}"
            if name not in known:
                near = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
                self.error(f"unknown flag {name}" + (f"; did you mean {near[0]}?" if near else ""))
            if known[name].nargs == 0 and value.lower() in _TRUTH:
                if _TRUTH[value.lower()]:
                    respelt.append(name)
                elif f"--no-{name[2:]}" in known:
                    respelt.append(f"--no-{name[2:]}")
            else:
                respelt.append(name + equals + value)
        return respelt


def _read_flag_file(path: str) -> list[str]:
    try:
        lines = flags.FlagValues().read_flags_from_files([f"--flagfile={path}"])
        return [word for line in lines for word in _words(line.lstrip(_INVISIBLE_MARK))]
    except flags.CantOpenFlagFileError as error:
        raise BcnetError(f"{path}: {str(error).removeprefix('ERROR:: ')}") from None
    except ValueError as error:
        raise BcnetError(f"{path}: not a UTF-8 flag file with one flag a line ({error})") from None


def _words(line: str) -> list[str]:
    """`--flag=a b` is one value, as in absl. Any other line splits as in a shell."""
    if re.match(r"""--?[\w-]+=(?!["'])""", line):
        return [re.sub(r"\s+#\s.*", "", line)]
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.escape = ""  # a backslash is part of a Windows path
    return list(lexer)
