"""The manual page and the completions, as man and real shells show them, against the command's own help."""

import functools
import os
import re
import shlex
import subprocess

import pytest

from support.command import PROGRAM
from support.paths import BUILD

MANUAL = BUILD / "manual"
# Zsh completes only on a terminal, so a second one is run on its own pseudo-terminal, and prints what it is offered.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D; bindkey -e"
zpty -w shell 'compadd() { local -a found; if (( ${@[(I)-[ADO]]} )); then builtin compadd "$@"; return; fi
    builtin compadd -A found "$@"; print -rl -- "<<"${^found}">>"; builtin compadd "$@" }'
zpty -w shell 'offer() { _main_complete; print "<<""end>>" }; zle -C offer complete-word offer; bindkey "^I" offer'
for line in $@[2,-1]; do
    zpty -wn shell $'\C-u'$line$'\t'
    zpty -r shell output '*<<end>>*'
    print -r -- $output
done
zpty -d shell
"""
BASH = r"""
source "$1/grebe.bash"
for line in "${@:2}"; do
    read -ra COMP_WORDS <<<"$line"
    [[ $line == *' ' ]] && COMP_WORDS+=('')
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _grebe
    printf '<<%s>>' "${COMPREPLY[@]}" end
done
"""
FISH = r"""
source $argv[1]/grebe.fish
for line in $argv[2..]
    printf '<<%s>>' (complete --do-complete $line | string split --fields 1 \t) end
end
"""
SHELLS = {
    "bash": ["bash", "--norc", "-c", BASH, "bash"],
    "zsh": ["zsh", "-f", "-c", ZSH, "zsh"],
    "fish": ["fish", "--no-config", "-c", FISH],
}


@functools.cache
def helps():
    overview = subprocess.check_output([PROGRAM, "--help"], text=True)
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?) [A-Z]", overview, re.MULTILINE)
    assert {"upsert", "index stats"} < set(commands)
    return {name: subprocess.check_output([PROGRAM, "help", *name.split()], text=True) for name in commands}


def flags_of(text):
    return set(re.findall(r"^  (--[a-z-]+)", text.split("\nFlags:")[1], re.MULTILINE))


def test_the_page_says_all_that_the_help_does():
    shown = subprocess.run(
        ["man", "--warnings=w", "--local-file", MANUAL / "grebe.1"],
        env=os.environ | {"MANWIDTH": "100", "LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
    )
    assert (shown.returncode, shown.stderr) == (0, "")
    common, *sections = (" ".join(part.split()) for part in re.split(r"(?m)^   grebe ", shown.stdout))
    for (name, text), section in zip(helps().items(), sections, strict=True):
        assert section.startswith(name)
        for line in text.splitlines():
            said = " ".join(line.split())
            assert said in section or said in common or said.startswith(("Usage:", "Flags:", "Examples:")), name


@pytest.mark.parametrize("shell", SHELLS)
def test_completion(shell, tmp_path):
    (tmp_path / "day1.csv").touch()
    expected = {f"grebe {name} orders --": flags_of(text) for name, text in helps().items()} | {
        "grebe ": {"help", *(name.split()[0] for name in helps())},
        "grebe help up": {"upsert"},
        "grebe index ": {name.split()[1] for name in helps() if " " in name},
        "grebe upsert orders da": {"day1.csv"},
        "grebe upsert orders --config da": {"day1.csv"},
        "grebe upsert orders --type ": {"cow", "mor"},
        "grebe index rebuild orders --index glo": {"global-bloom", "global-simple"},
    }
    output = subprocess.check_output(
        [*SHELLS[shell], MANUAL, *expected],
        cwd=tmp_path,
        env=os.environ | {"HOME": str(tmp_path / ".home"), "TERM": "dumb"},
        text=True,
        timeout=60,
    )
    for (line, wanted), offered in zip(expected.items(), output.split("<<end>>")[:-1], strict=True):
        typed = shlex.split(f"{line}''")[-1]
        found = {word for word in re.findall(r"<<([\w.-]+)>>", offered) if word.startswith(typed)}
        assert found - {"--version"} == wanted, line
