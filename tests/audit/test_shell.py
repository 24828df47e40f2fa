import subprocess

import pytest

from guidegen.audit.command import is_known, shown
from guidegen.audit.shell import DryShell


class Heard:
    def __init__(self, commands, scripts=None):
        self.commands, self.lost_track, self.scripts = [], [], scripts or {}
        self.jobs = DryShell(self).run(commands)
        self.shows = [c for c in self.commands if c.words[:1] == ("show",)]

    def command(self, command):
        self.commands.append(command)

    def script(self, path):
        return self.scripts.get(shown(path))

    def lost(self, subject, reason):
        self.lost_track.append(reason)


@pytest.mark.parametrize(
    "commands",
    [
        "show a \\\n  --b=1 \\\n  c\\\nd 'e f' \"g  h\" i\\ j '' \"\"",
        'D=out n=3; show $D/$n.mlir "$D/$n-x" ${D}x > /dev/stdout z; P=$D/$n.y; show $P',
        'x=" a  b "; show $x "$x" "  $x " c$x',
        'a=(1 "2 3" ""); a+=(4); show "${a[@]}" ${a[@]} ${a[1]} $a "${a[*]}"; e=(); show "${e[@]}" x',
        'show "${NOT_SET:-8000}" ${NOT_SET-a b}; e=; show "${e:-x}" "${e-x}" $e; s=1; show ${s:-2}',
        "show hip[{0..2}] a{b,c}d {} {x} '{a,b}' m.rank{2..0}.irpa a{b,{c,d}} {1,1}{x,y}",
        'for i in 0 $(seq 2); do flags="$flags --d=$i"; show $i; done; flags=1; flags+=2; show $flags',
        "true | true | true\nshow a > /dev/stdout\nshow b 2>&1",
        "true | true | true # note\nshow a > /dev/stdout\n\\show b",
        'f() { local v=$1; show "$v" "$@" $2; }; v=0; f a "b c"; show $v',
        "x=1; (x=2; show $x); x=3 true; true | x=4; show $x",
        'export A=1 B="x y"; unset A; show $A $B "a\\"b\\$c\\d" "line\none" \'{"k": [1, 2]}\'',
        "x=1; eval 'x=2'; show $x; bash -c 'show \"$1\"' name one",
    ],
)
def test_words_are_those_that_bash_gives(commands):
    prelude = "flags=; show() { printf '%s\\0' \"$@\"; printf '\\1'; }; export -f show\n"
    output = subprocess.run(["bash", "-c", prelude + commands], capture_output=True, text=True, check=True)
    expected = [tuple(call.split("\0")[:-1]) for call in output.stdout.split("\1")[:-1]]
    assert [command.words[1:] for command in Heard(commands).shows] == expected


@pytest.mark.parametrize(
    "commands",
    [
        "show $FROM_THE_READER",
        "x=$(date); show $x",
        "x=1; if test -f a; then x=2; fi; show $x",
        "x=1; test -f a && x=2; show $x",
        "x=1; while true; do show $x; x=2; done",
        "x=1; read x; show $x",
        "x=1; ((x++)); show $x",
        "x=a.b; show ${x%.*}",
        "x=1; source settings.sh; show $x",
        "for x in *.irpa; do show $x; done",
        "show {1..99999999}",
    ],
)
def test_what_only_a_run_could_tell_stays_unknown(commands):
    assert not is_known(Heard(commands).shows[0].words[1])


def test_the_folder_follows_cd_but_not_out_of_a_subshell():
    heard = Heard("cd a/b; show; (cd c; show); pushd ../d; show; popd; cd ..; show $PWD/x $(pwd)")
    assert [shown(command.folder) for command in heard.shows] == ["a/b", "a/b/c", "a/d", "a"]
    assert list(map(shown, heard.shows[-1].words)) == ["show", "a/x", "a"]


def test_wrappers_and_substitutions_hide_no_command():
    heard = Heard('time env A=1 timeout 5m show a; x="$(show b)"; diff <(show c) d; cat <<E | show d\nE')
    assert [command.words[1] for command in heard.shows] == ["a", "b", "c", "d"]


def test_a_redirection_belongs_to_the_last_command_of_a_list():
    first, second = Heard("show && show < in > out 2>&1").shows
    assert (first.writes, *map(shown, second.reads + second.writes)) == ((), "in", "out")


def test_a_here_document_is_expanded_unless_its_word_is_quoted():
    heard = Heard("x=1\nshow <<E\na $x\nE\nshow <<'E'\na $x\nE")
    assert [command.stdin for command in heard.shows] == ["a 1\n", "a $x\n"]


def test_a_shell_script_of_the_recipe_is_followed_with_its_arguments():
    assert Heard("bash -e go.sh one", {"go.sh": "show $1"}).shows[0].words == ("show", "one")


@pytest.mark.parametrize("commands", ["f() { f; }; f", "show `a` `b`", "source x; eval $(make)"])
def test_commands_that_cannot_be_followed_are_owned_up_to(commands):
    assert Heard(commands).lost_track
