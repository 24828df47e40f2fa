"""How a Markdown guide is read. Nothing here runs its commands."""

import re
import textwrap
from pathlib import Path

import pytest
import yaml

from guidegen.errors import BadInput
from guidegen.recipe import limits
from guidegen.recipe.session import read_session


def fence(text, label="bash", indent=""):
    return textwrap.indent(f"```{label}\n{text}\n```\n", indent, lambda line: True) + "\n"


def mark(text):
    return f"<!-- guidegen: {text} -->\n"


@pytest.fixture
def plan(lab):
    def load(*pieces, path="guide.md"):
        lab.write(path, pieces[0] if isinstance(pieces[0], bytes) else "".join(pieces))
        [plan] = lab.plans(path)
        return plan

    return load


def meaning(step):
    guesses = {name: guess.message for name, guess in step.reading.guesses.items()}
    commands = re.sub(r" \S+\.md \d+ <<", " <<", step.commands or "")  # a guide's tracebacks name its lines
    return commands, step.checks, guesses, len(step.doubts), step.reading.setup


def roles(plan):
    return ["gap" if step.unverified else step.kind for step in plan.steps]


@pytest.mark.parametrize(
    ("label", "text", "role"),
    [
        (' shell hl_lines="2"', "ls", "run"),
        ("{ .sh .copy }", "ls", "run"),
        ("console", "# echo a\na", "session"),
        ("console", "# make a folder\nmkdir a", "run"),
        ("console", "laptop:demo ann$ echo a\na", "session"),
        ("bash", "grep a$ b", "run"),
        ("{code-block} bash", "ls", "run"),
        ("Bash", "$ ls", "session"),
        ("", "$ ls", "session"),
        ("console", "(venv) me@box:~/a$ ls", "session"),
        ("python", ">>> 1\n1", "session"),
        ("py", "print(1)", "python"),
        ('python title="Python 3.11"', "print(1)", "python"),
        ('bash title="bin/go.sh"', "ls", "file"),
        ("yaml title=a.yml", "a: 1", "file"),
        ('ini title="/etc/a.conf"', "a=1", "gap"),
        ("", "ls", "run"),
        ("", "import os\nprint(os.sep)", "python"),
        ("", "rice\nbeans", "gap"),
        ("console", "ls", "run"),
        ("commandline", "tool go", "run"),
        ("bsah", "tool go", "run"),
        ("whatnot", "tool go", "gap"),
        ("text", "tool go", "gap"),
        ("text", "Some words.", "show"),
        ("text", "$ ls", "session"),
        ("yaml", "$ tool\na: 1", "session"),
        ("markdown", "$ ls", "show"),
        ("zsh", "% ls", "session"),
        ("{doctest}", ">>> 1\n1", "session"),
        ("{toctree}", "intro", "show"),
        ("{include} gone.md", "", "gap"),
        ("python", "In [1]: 1\nOut[1]: 1", "session"),
        ("python", "%time sum([])", "python"),
        ("python", "!ls", "run"),
        ("python", "%load_ext a", "gap"),
        ("python", "def f(a):", "gap"),
        ("python notest", "1", "show"),
        ('py test="skip"', "1", "show"),
        ('sh {"excludeFromRunAll":true}', "ls", "show"),
        ("bash", "echo 'a", "gap"),
        ("bash", "INFO 09-12 Started", "gap"),
        ("bash", "(Worker pid=4) WARNING slow", "gap"),
        ("shell", "site/\n└── a.txt  # first", "show"),
        ("shell", "tool new\n└── a.txt", "run"),
        ("bash", '--8<-- "gone.sh"', "gap"),
        ("powershell", "dir", "show"),
        ("mermaid", "graph LR", "show"),
        ("bash", "# nothing", "show"),
    ],
)
def test_a_fence_has_its_role_by_its_label(plan, label, text, role):
    assert roles(plan(fence(text, label))) == [role]


@pytest.mark.parametrize(
    "commands",
    [
        "sudo make",
        "echo a | sudo -E tee /etc/a",
        "true && A=1 docker ps",
        'echo "$(docker ps)"',
        "bash -c 'cd a; sudo ls'",
        "if true; then\n  /usr/bin/kubectl get pods\nfi",
        "apt-get install -y jq",
        "uv pip install --system ruff",
        "make -j4 install",
        "run --model <model name>",
        'export KEY="<your-key>"',
        "cd /path/to/repo",
        "export TOKEN=hf_xxxx",
        "login YOUR_NAME",
        "tool ... --last",
        "tool [--flag]",
        "vim a.txt",
        "cat > .env <<EOF\nKEY=<your-key>\nEOF",
        "tail -f log",
    ],
)
def test_what_is_not_fit_to_run_unasked_is_left_out_until_it_is_marked(plan, commands):
    assert roles(plan(fence(commands))) == ["gap"]
    assert roles(plan(fence("$ " + commands, "console"))) == ["gap"]
    assert plan(fence(commands)).steps[0].doubts[0].remedy.startswith("<!-- guidegen: s")
    assert roles(plan(mark("allow sudo"), mark("run"), fence(commands))) == ["run"]
    assert roles(plan(mark("skip"), fence(commands))) == ["show"]


@pytest.mark.parametrize(
    "commands",
    [
        "echo 'no sudo needed; docker neither'  # sudo ls",
        "pip install docker shark-ai[apps]",
        "command -v docker || true",
        "sort <in.txt >out.txt; diff <(ls) <(ls)",
        "echo '<h1>Hi</h1> <my-tag>a</my-tag> <|eot_id|>' > index.html",
        "cat > a.c <<'EOF'\n#include <stdio.h>\nsudo <b>\n...\nEOF",
        "go test ./... && echo 'Waiting...'",
        "cat > a.sh <<'EOF'\necho 'Try: badge <name>'\nEOF",
        'YOUR_NAME=a; echo "$YOUR_NAME"; mktemp a.XXXX; [ -f a ] || true',
    ],
)
def test_what_only_looks_unfit_is_run(plan, commands):
    assert roles(plan(fence(commands))) == ["run"]


def test_python_that_calls_sudo_or_has_a_placeholder_is_left_out(plan):
    blocks = ['subprocess.run(["sudo", "ls"])', 'Client(key="<API_KEY>")', "def f(a): ...\nx = 1 <a> 2"]
    assert roles(plan(*(fence(block, "python") for block in blocks))) == ["gap", "gap", "python"]


def test_what_rests_on_a_block_that_was_left_out_is_left_out(plan):
    guide = plan(
        *map(fence, ["export KEY=<key>", "use $KEY", "ls", "docker run -it image bash", "ls"]),
    )
    assert roles(guide) == ["gap", "gap", "run", "gap", "gap"]
    assert "line 1 " in guide.steps[1].reason
    assert "container" in guide.steps[4].reason


def test_fences_are_found_wherever_they_are_nested_and_never_in_a_comment(plan):
    guide = plan(
        "---\ntitle: A\n---\n1. First\n\n" + fence("echo 1", indent="   "),
        '2. Second\n\n    === "Only"\n\n' + fence("echo 2", indent=" " * 8),
        "<div>\n" + fence("echo 3") + "</div>\n\n~~~sh\necho 4\n~~~\n",
        "<!--\n\n" + fence("echo never") + "-->\n",
        "````markdown\n" + mark("nonsense") + fence("echo never") + "````\n",
        "!!! tip\n" + fence("echo 5", indent="    "),
        fence("echo 6", indent="> "),
        "<details>\n<summary>More</summary>\n" + fence("echo 7") + "</details>\n\n",
        "Write `<!-- guidegen: skip -->` to skip.\n\n" + fence("echo 8"),
    )
    assert roles(guide) == ["run"] * 4 + ["show"] + ["run"] * 4
    assert [bool(step.reading.if_fails) for step in guide.steps[5:]] == [True, True, True, False]
    assert [step.source for step in guide.steps if step.language == "bash" or step.runs] == [
        f"echo {n}" for n in range(1, 9)
    ]
    assert [step.label for step in guide.steps[:2]] == ["guide.md:6", "guide.md:14"]


def test_one_tab_of_each_group_is_run_with_the_same_label_throughout(plan):
    def group(*labels):
        return (
            "".join(f'=== "{label}"\n\n' + fence(f"echo {label}", indent="    ") for label in labels)
            + "Then\n\n"
        )

    tabs = [group("Windows", "Linux"), group("pip", "uv"), group("uv", "pip")]
    assert roles(plan(*tabs)) == ["show", "run", "run", "gap", "gap", "run"]
    assert roles(plan(mark("tab uv"), mark("tab Linux"), *tabs)) == [
        "show",
        "run",
        "show",
        "run",
        "run",
        "show",
    ]
    tags = (f'<TabItem value="{name}">\n{fence("ls")}</TabItem>\n' for name in "ab")
    assert roles(plan("<Tabs>\n", *tags, "</Tabs>\n")) == ["run", "gap"]


@pytest.mark.parametrize(
    ("lead", "label", "text", "settled_by"),
    [
        ("Expected output:", "", "a.txt", ""),
        ("This gives:", "text", "a.txt", ""),
        ("## Output", "", "a.txt", ""),
        ("<details><summary>Output</summary>", "", "a.txt", ""),
        ("You should see something like this:", "bash", "a.txt", "output"),
        ("The response looks like this:", "json", "{}", "output"),
        ("", "text", "a.txt", "output"),
        ("", "", "pip 24.0", "output"),
        ("", "python", "Path('a')", "output"),
        ("Then:", "", "a.txt", "skip"),
        ("Check what it prints with this:", "bash", "a.txt", None),
        ("Now check the build outputs:", "bash", "ls build", None),
        ("Now check the build outputs:", "", "ls build", None),
        ("To see the output, run:", "", "a.txt", None),
        ("", "python", "main()", None),
    ],
)
def test_a_fence_after_commands_may_be_their_output(plan, lead, label, text, settled_by):
    first, *rest = plan(fence("ls"), f"{lead}\n\n", fence(text, label)).steps
    if settled_by is None:
        assert (first.prints, rest[0].runs) == ("", True)
    else:
        question = first.reading.if_differs
        assert (first.prints, rest) == (text, [])
        assert (question.remedy if question else "") == (settled_by and mark(settled_by).strip())


@pytest.mark.parametrize(
    ("lead", "label", "text", "path"),
    [
        ("Save this as `app.py`:", "python", "print(1)", "app.py"),
        ("Create a file named **conf/a.json** with:", "json", "{}", "conf/a.json"),
        ("", "python", "# app.py\nprint(1)", "app.py"),
        ("", "python", "# other.py\nprint(1)", ""),
        ("This will create `a.json`:", "json", "{}", ""),
        ("Create `run.sh`:", "bash", "echo ls > run.sh", ""),
        ("Write `out.py` from Python:", "bash", "echo 1 > out.py", ""),
        ("A tiny program:", "python", "print(1)", "app.py"),
        ("As in `other.py`:", "python", "print(1)", ""),
        ("Now update `app.py` with:", "python", "print(1)", "app.py"),
        ("`sales.csv`", "", "a,1", "sales.csv"),
        ("### conf.toml", "toml", "a = 1", "conf.toml"),
        ("Your settings, in a.yaml:", "yaml", "a: 1", "a.yaml"),
        ("Your settings:", "yaml", "a: 1", "a.yaml"),
        ("Your settings, in b.yaml:", "yaml", "a: 1", ""),
        ("", "{code-block} python", ":caption: lib.py\n\nprint(1)", "lib.py"),
    ],
)
def test_a_block_that_the_reader_is_told_to_save_is_a_file(plan, lead, label, text, path):
    assert plan(f"{lead}\n\n", fence(text, label), fence("python app.py a.yaml")).steps[0].path == path


@pytest.mark.parametrize(
    "typed",
    [
        "a \\\n  --b",
        "cat <<EOF\nit's\n$ no\nEOF",
        "echo 'a\nb'",
        "for a in b; do\n  c\ndone",
        "f() {\n  g\n}",
        "a |\n b",
    ],
)
def test_a_command_goes_on_for_as_long_as_a_terminal_would_ask_for_more(typed):
    session = read_session(f"$ {typed}\nanswer\n\n# Next:\n$ ls  # it's short\nfile")
    assert [(entry.text, entry.answer) for entry in session] == [
        (typed, "answer"),
        ("ls  # it's short", "file"),
    ]


def test_marks_skip_a_section_or_the_rest_and_set_placeholders(plan):
    guide = plan(
        mark("set <name>=a=1") + mark("set 'a=1' = 'a b'") + "# A\n" + fence("echo <name>"),
        mark("skip-section not here") + "## B\n" + fence("b") + "### C\n" + fence("c"),
        "## D\n" + fence("d") + mark("skip-section") + fence("e") + "## F\n" + fence("f"),
        mark("skip-rest") + "# G\n" + fence("g") + "# H\n" + mark("run") + fence("h"),
    )
    assert [step.source for step in guide.steps if step.runs] == ["echo a b", "d", "f", "h"]
    assert guide.steps[2].reason == "not here"
    assert "gap" not in roles(guide)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("\n" + mark("skpi") + fence("ls"), "2:1: unknown mark 'skpi'; did you mean 'skip'?"),
        (fence("ls") + mark("skip"), "5:1: no block follows"),
        (mark("skip") + "## Next\n" + fence("ls"), "1:1: no block follows"),
        (fence("ls") + mark("skip-rest"), "5:1: 'skip-rest' covers no block"),
        (mark("set <a>=1") + fence("ls"), "1:1: no later block has '<a>'"),
        (mark("tab Linux") + fence("ls"), "1:1: no tab is labelled"),
        (mark("allow dokcer") + fence("ls"), "did you mean 'docker'?"),
        (mark("timeout soon") + fence("ls"), "1:1: "),
        (mark("serve prot=1") + fence("ls"), "1:1: unknown key 'prot'; did you mean 'port'?"),
        (mark("retry") + fence("1", "python"), "1:1: only a 'run' step"),
        (mark("expect a") + fence("{}", "json"), "1:1: this block is not run"),
        (mark("output") + fence("a", ""), "1:1: no block of plain commands"),
        (mark("start nowhere") + fence("ls"), "1:1: 'nowhere' is not a folder"),
        ("<!-- guidegen:\nskip -->\n" + fence("ls"), "1:1: a mark is a comment of one line"),
        ("\n<!-- note\n" + fence("ls"), "2:1: this comment is never closed"),
        ("\n\n```bash\nls\n", "3:1: this fence is never closed"),
        ("> " * 200 + "a", "nested deeper"),
        ("a" * limits.GUIDE_BYTES + "a", "larger than the limit of 1,000,000 bytes"),
        ("\n" * (limits.GUIDE_LINES + 1), "past the limit of 30,000 lines"),
        (fence("echo é").encode("latin-1"), "1:1: this block is not text in UTF-8"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_fault_is_named_with_its_line(plan, text, fault):
    with pytest.raises(BadInput) as error:
        plan(text)
    assert str(error.value).startswith("guide.md:")
    assert fault in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_guide_reads_the_same_however_it_was_saved(plan, encoding):
    text = fence("echo é \\\n b") + mark("skip") + fence("ls")
    assert plan(text.replace("\n", "\r\n").encode(encoding)).steps == plan(text).steps


def test_a_snippet_is_put_in_and_its_blocks_are_named_by_its_own_lines(lab, plan):
    lab.write("docs/parts/a.md", "Words\n\n" + fence("echo a") + '--8<-- "parts/a.md"\n')
    guide = plan('--8<-- "parts/a.md"\n\n', fence("echo b"), path="docs/guide.md")
    assert [step.label for step in guide.steps] == [
        "docs/parts/a.md:3",
        "docs/parts/a.md:7",
        "docs/guide.md:3",
    ]
    assert roles(guide) == ["run", "gap", "run"]


def test_new_prose_keeps_the_fingerprint_and_new_commands_or_output_do_not(plan):
    first = plan(fence("$ ls\na")).fingerprint
    assert plan("# Title\n\nWords\n\n", fence("$ ls\na"), "More\n").fingerprint == first
    assert first not in (plan(fence("$ ls -a\na")).fingerprint, plan(fence("$ ls\nb")).fingerprint)


@pytest.mark.parametrize(
    ("commands", "start"),
    [
        ("python examples/x.py", "."),
        ("python examples/gone.py", "."),
        ("pip install -e '.[test]'", "."),
        ("cat near.txt", "docs"),
        ("echo examples; ls", None),
        ("uv add examples; python -m examples", None),
        ("mkdir examples; touch examples/x.py", None),
        ("git clone $URL a; cd a; pip install .", None),
    ],
)
def test_a_guide_that_names_files_of_its_repository_starts_in_a_copy(lab, plan, commands, start):
    for name in ("examples/x.py", "pyproject.toml", "docs/near.txt"):
        lab.write(name, "")
    checkout = plan(fence(commands), path="docs/guide.md").checkout
    assert (checkout and checkout.start) == start


def test_import_keeps_every_line_of_prose_and_every_block(lab, plan):
    guide = plan(
        "# A {{ title }}\n\nIntro ✓ with a break  \nand\ta tab.\n\n## Install: first\n\n1. Do *this*:\n\n",
        fence("echo '{{ a }}'\necho b", indent="   ") + "   Expected output:\n\n" + fence("b", "", "   "),
        "2. | a | b |\n\n" + mark("skip why") + fence("sudo ls") + fence("\n  x: 1\n", "yaml title=a.yml"),
        fence("docker ps") + fence(">>> 1\n1", "pycon") + "## Empty\n## End\n\n<!-- note -->\nThe end.\n",
    )
    recipe = lab.cli("import", "guide.md").stdout
    assert "\\n" not in recipe
    words = "\n".join(
        step.get(key, "") for step in yaml.safe_load(recipe)["steps"] for key in ("title", "text", "caption")
    )
    for prose in (
        "Intro ✓ with a break  \nand\ta tab.",
        "Install: first",
        "1. Do *this*:",
        "Expected output:",
    ):
        assert prose in words
    assert all(prose in words for prose in ("2. | a | b |", "Empty", "<!-- note -->\nThe end."))
    assert "guidegen:" not in recipe
    lab.write("recipes/a.yaml", recipe)
    [imported] = lab.plans("a")
    assert imported.title == "A {{ title }}"
    blocks = [step for step in imported.steps if step.kind != "prose"]
    assert list(map(meaning, blocks)) == list(map(meaning, guide.steps))


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("% a\n% Total\n", [("a", ""), ("Total", "")]),
        ("$ a\n% Total\n> b", [("a", "% Total\n> b")]),
        ("root@box:/a# b\nc", [("b", "c")]),
        ("➜  demo git:(main) a\nb", [("a", "b")]),
        ("// Why\n$ a\n---> 100%\n\n// Note\nb\n\n// Done", [("a", "...\n\nb")]),
        ("$ cat a.js\n// Note\nb", [("cat a.js", "// Note\nb")]),
        ("$ head -1 a.md\n# Title\n$ b", [("head -1 a.md", "# Title"), ("b", "")]),
        ("$ tool\n# Title", [("tool", "# Title")]),
        ("$ pip install a\n# Then:\n$ a", [("pip install a", ""), ("a", "")]),
        ("$ python -m asyncio\nPython 3\n>>> await a\n1\n>>> exit()", [("await a", "1")]),
        (">>> a  # doctest: +SKIP\n1\n>>> b\n2", [("b", "2")]),
        (">>> log(1)\n... [info] 1", [("log(1)", "... [info] 1")]),
        (">>> a\n...\nend", [("a", "...\nend")]),
        (">>> if a:\n...     b\n...\n1", [("if a:\n    b\n", "1")]),
        (
            "In [1]: if a:\n   ...:     b\nOut[1]: 2\n\nIn [2]: %time c\nWall",
            [("if a:\n    b", "2"), ("c", "")],
        ),
    ],
)
def test_a_session_is_cut_into_what_is_typed_and_what_is_shown(text, entries):
    assert [(typed.text, typed.answer) for typed in read_session(text)] == entries


@pytest.mark.parametrize(
    ("label", "text", "shown", "in_doubt"),
    [
        ("python", "print(a)\n#> 1\n#> 2\nprint(b)  # => 3", ["1\n2", "3"], False),
        ("python", "print(a)\n# Output:\n# 1\n# 2", ["1\n2"], False),
        ("python", 'print(a)\n"""\n1\n"""', ["1"], False),
        ("python", "a = 2\na + 1  # => 3", ["[...]", "3"], False),
        ("python", "print(a)  # [1, 2]", ["[1, 2]"], True),
        ("python", "print('hello'.title())  # Hello", ["Hello"], True),
        ("python", "print(a)  # tell the user\nsleep(1)  # 1 second\nb = '#> 1'", [], False),
        ("bash", "echo a  # => a\nls\n#> b", ["a", "b"], False),
        ("bash", "calc 10 + 10  # 20", ["20"], True),
        ("bash", "# Output: see below\nN=2  # 2\nls  # list them\ncat <<E\n#> 1\nE", [], False),
    ],
)
def test_an_answer_in_a_comment_is_checked(plan, label, text, shown, in_doubt):
    [step] = plan(fence(text, label)).steps
    assert [answer.text for answer in step.reading.answers] == shown
    assert all(answer in (step.prints or step.source) for answer in shown)
    assert bool(step.prints or step.exchanges) == bool(shown)
    assert bool(step.reading.if_differs) == in_doubt
    assert not plan(mark("answers"), fence(text, label)).steps[0].reading.if_differs
    assert not plan(mark("answers off"), fence(text, label)).steps[0].reading.answers


def test_an_answer_knows_its_lines_in_the_file(plan):
    guide = plan(
        "1. One\n\n" + fence("\n$ a\n\nold\nold\n$ b", "console", "   "),
        fence("In [1]: a\nOut[1]: old", "python", "> "),
        "Indented:\n\n    $ c\n    old\n\n",
        fence("if a:\n    print(a)  # => old\n    print(b)\n    #> old", "python"),
        fence("$ d", "console") + "Output:\n\n" + fence("old", ""),
    )
    lines = Path("guide.md").read_text().split("\n")
    for answer in reversed([answer for step in guide.steps for answer in step.reading.answers]):
        start = answer.place.line - 1
        lines[start : start + answer.count] = [answer.first + "new", answer.prefix + "more"]
    again = plan("\n".join(lines))
    shown = [answer.text for step in again.steps for answer in step.reading.answers]
    assert shown == ["new\nmore"] * 4 + ["new", "new\nmore", "new\nmore"]
    assert "old" not in Path("guide.md").read_text()
    assert guide.steps[0].reading.lines[0].line == 5


@pytest.mark.parametrize("path", ["guide.md", "guide.mdx"])
def test_the_marks_that_are_proposed_settle_every_doubt(plan, path):
    tabs = "".join(f'=== "{name}"\n\n' + fence("ls", indent="    ") for name in ("pip", "uv"))
    pieces = [tabs, "1. One\n\n", fence("sudo ls", indent="   "), fence("docker ps", indent="> ")]
    guide = plan(*pieces, "## Data\n\n    Rice\n\n", fence("a b", "whatnot"), path=path)
    lines = Path(path).read_text().split("\n")
    doubts = [doubt for step in guide.steps for doubt in step.doubts]
    assert len(doubts) == (5 if path == "guide.md" else 4)  # MDX has no indented code
    for doubt in reversed(doubts):
        lines.insert(doubt.place.line - 1, doubt.insert)
    settled = plan("\n".join(lines), path=path)
    assert [(step.source, step.runs, step.doubts) for step in settled.steps] == [
        (step.source, step.runs, ()) for step in guide.steps
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            '<Steps>\n  <Step title="A">\n    Words\n' + fence("ls", indent="    ") + "  </Step>\n</Steps>",
            ["run"],
        ),
        ("````{note}\n" + fence("ls") + "````\n", ["run"]),
        (":::{code-block} bash\nls\n:::\n", ["run"]),
        ("".join(f":::{{tab-item}} {name}\n{fence('ls')}:::\n" for name in "ab"), ["run", "gap"]),
        ("".join(f"/// tab | {name}\n{fence('ls')}///\n" for name in "ab"), ["run", "gap"]),
        (
            f'=== "brew"\n{fence("brew ls", indent="    ")}=== "pip"\n{fence("ls", indent="    ")}',
            ["gap", "run"],
        ),
        ("!!! danger\n" + fence("ls", indent="    "), ["gap"]),
        (
            mark("skip") + "<details>\n\n" + fence("a") * 2 + "</details>\n\n" + fence("b"),
            ["show", "show", "run"],
        ),
        (fence("ls") + "On Windows:\n\n" + fence("dir"), ["run", "show"]),
        ("On Windows:\n\n" + fence("dir"), ["gap"]),
        (fence("ls") + "On Windows too:\n\n" + fence("ls"), ["run", "run"]),
        (fence("pip install a") + "Or, from source:\n\n" + fence("pip install ."), ["run", "gap"]),
        (fence("brew install a") + "Or:\n\n" + fence("pip install a"), ["gap", "run"]),
        (fence(">>> 1", "pycon") + "Alternatively:\n\n" + fence(">>> a.add(1)", "pycon"), ["session"] * 2),
        ("<!--pytest.mark.skip-->\n" + fence("a") + "<!-- skip: next -->\n" + fence("b"), ["show", "show"]),
        ("<!-- skip: start -->\n" + fence("a") + "<!-- skip: end -->\n" + fence("b"), ["show", "run"]),
        ("<!-- invisible-code-block: python\na = 1\n-->\n<!-- skip: next -->\n", ["python"]),
        (fence("a") + "<!--pytest-codeblocks:expected-output-->\n" + fence("ls", ""), ["run"]),
        ("{* a.py *}\n\n" + fence("python main.py"), ["file", "run"]),
        ("{* gone.py *}\n", ["gap"]),
        (fence("", "{literalinclude} a.py") + fence("{!a.py!}", "python"), ["python", "python"]),
    ],
    ids=lambda value: str(value)[:25],
)
def test_the_notations_of_other_tools_and_sites_are_read(lab, plan, text, expected):
    lab.write("a.py", "print(1)")
    assert roles(plan(text)) == expected


def test_code_that_is_saved_and_never_used_is_run_or_is_in_doubt(plan):
    saved = fence("import gone", "python title=a.py")
    assert roles(plan(saved)) == ["file", "python"]
    assert roles(plan(saved, mark("skip"), fence("python a.py"))) == ["file", "python", "show"]
    assert roles(plan(saved, fence("from a import b", "python"))) == ["file", "python"]
    assert roles(plan(saved, saved.replace("gone", "os"), fence("python a.py"))) == [
        "file",
        "python",
        "file",
        "run",
    ]
    assert roles(plan(mark("file a.py"), saved)) == ["file"]
    assert plan(fence("false", "sh title=a.sh")).steps[0].doubts


def test_what_a_command_has_made_is_compared_and_not_written_over_it(plan):
    guide = plan(fence("tool go"), "`a.json` now contains:\n\n", fence("{}", "json"), fence("cat a.json"))
    assert roles(guide) == ["run", "run"]


def test_a_block_that_is_added_to_a_file_keeps_what_was_there(plan):
    pieces = [fence("a = 1", "python title=a.py"), "Add this to `a.py`:\n\n", fence("b = 2", "python")]
    assert [step.source for step in plan(*pieces, fence("python a.py")).steps][1] == "a = 1\nb = 2"


SKIPPED = mark("skip") + fence("export STAGE=/mnt/stage")
CLEAN = 'rm -rf "$STAGE"/*'


@pytest.mark.parametrize(
    "text",
    [
        SKIPPED + fence(CLEAN),
        SKIPPED + mark("run") + fence(CLEAN),
        SKIPPED + fence("rm -rf ${STAGE:-}/a"),
        SKIPPED + fence('STAGE=$STAGE/a\nrm -rf "$STAGE"'),
        SKIPPED + fence(f"STAGE=a {CLEAN}"),
        SKIPPED + fence('OUT="$STAGE/a"') + fence("rm -rf $OUT/b"),
        SKIPPED + fence("rmtree(os.environ.get('STAGE', '') + '/a')", "python"),
        SKIPPED + fence(CLEAN, "sh title=clean.sh") + fence("source clean.sh"),
        SKIPPED + fence("bash tools/clean.sh"),
        fence(f"clean() {{ {CLEAN}; }}\ntidy() {{ clean; }}") + SKIPPED + fence("tidy"),
        fence(f"cat > go <<'E'\n{CLEAN}\nE") + SKIPPED + fence("sh go"),
        fence("def clean():\n    rmtree(os.getenv('STAGE'))", "python")
        + SKIPPED
        + fence("clean()", "python"),
        fence("enter() {\n  STAGE=a\n}") + mark("skip") + fence("enter") + fence(CLEAN),
        fence("STAGE=a", "sh title=env.sh") + mark("skip") + fence(". env.sh") + fence(CLEAN),
        mark("skip") + fence("STAGE=a", "sh title=env.sh") + fence(f". env.sh || true; {CLEAN}"),
        fence("sudo true; read -r STAGE") + fence(CLEAN),
        "!!! warning\n" + fence("cd a && STAGE=$PWD", indent="    ") + fence(CLEAN),
        '=== "a"\n'
        + fence("ls", indent="    ")
        + '=== "b"\n'
        + fence("STAGE=b", indent="    ")
        + fence(CLEAN),
        mark("skip") + fence("source /opt/env.sh") + fence(CLEAN),
        mark("skip") + fence("echo 'export STAGE=a' >> ~/.bashrc") + fence(f". ~/.bashrc; {CLEAN}"),
        mark("skip") + fence("os.environ['STAGE'] = 'a'", "python") + fence(f"system('{CLEAN}')", "python"),
        mark("skip") + fence("stage = 'a'", "python") + fence(">>> rmtree(stage)", "pycon"),
        mark("skip") + fence("enter() { cd a; }") + fence("enter"),
        mark("skip") + fence("cd /mnt/stage") + fence("rm -rf *"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_block_that_rests_on_one_that_was_not_run_is_never_run(lab, plan, text):
    lab.write("tools/clean.sh", CLEAN)
    last = plan(text).steps[-1]
    assert (last.runs, len(last.doubts)) == (False, 1)


@pytest.mark.parametrize(
    "text",
    [
        fence("STAGE=a") + SKIPPED + fence(CLEAN),
        SKIPPED + fence(f"STAGE=$(mktemp -d)\n{CLEAN}"),
        SKIPPED + fence("enter() { STAGE=a; }") + fence(f"enter; {CLEAN}"),
        SKIPPED + fence('ls "${STAGE:-stage}"'),
        SKIPPED + fence("for STAGE in a b; do ls $STAGE; done"),
        SKIPPED + fence("echo STAGE=a > env.sh") + fence(f"source env.sh; {CLEAN}"),
        mark("setup export STAGE=a") + SKIPPED + fence(CLEAN),
        SKIPPED + mark("needs env=STAGE") + fence(CLEAN),
        mark("skip") + fence("export PATH=/a:$PATH; cd /a") + fence("echo $PATH $HOME") + fence("cd ~; rm a"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_block_that_has_its_variables_from_elsewhere_is_run(plan, text):
    assert plan(text).steps[-1].runs


def test_only_its_own_mark_allows_sudo_and_writes_reach_the_plan(plan):
    assert not plan(mark("run"), fence("sudo ls")).allow_sudo
    assert plan(mark("run"), fence("sudo ls")).steps[0].doubts[0].insert == ""
    guide = plan(mark("allow sudo"), mark("writes ~/my models"), fence("sudo ls"))
    assert (guide.allow_sudo, guide.writes, roles(guide)) == (True, ("~/my models",), ["run"])


def test_a_guide_with_no_install_proposes_the_one_in_its_prose(plan):
    first, _, last = plan("Use `pip install a`.\n\n", fence("a"), fence("pip install b"), fence("b")).steps
    assert (first.reading.if_missing.insert, last.reading.if_missing) == (
        mark("setup pip install a").strip(),
        None,
    )


@pytest.mark.parametrize(
    ("text", "question", "mark_"),
    [
        (fence("pip install a") + fence("a | jq ."), "'jq'", "setup COMMAND"),
        (fence("pip install a") + fence("import a\nimport b", "py"), "provides 'b';", "setup COMMAND"),
        (fence("uv add a"), "provides 'uv'", "setup pip install uv"),
        (fence("uv add a"), "no block makes one", "setup uv init --bare"),
        (fence("uv init; uv add a") + fence("import a", "py"), "no block activates", "setup export UV_"),
        ("If you have a GPU, run:\n\n" + fence("a"), "for some readers only", "skip"),
        (
            fence("a: 1", "yaml title=a.yaml") + fence("├── a.yaml\n└── b.yaml", ""),
            "it shows b.yaml, which no block writes",
            "setup COMMAND",
        ),
        (
            fence("tool init") + "`a.toml` contains:\n\n" + fence("a = 1", "toml title=a.toml"),
            "it was not saved",
            "file a.toml",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_what_a_guide_takes_for_granted_is_a_question_if_a_block_fails(plan, text, question, mark_):
    guesses = plan(text).steps[-1].reading.guesses.values()
    assert any(question in guess.message and mark_ in guess.remedy for guess in guesses)


@pytest.mark.parametrize("install", ["pip install pebble-cli", "pip install -e ."])
def test_what_the_guide_did_install_is_no_question(plan, install):
    guide = plan("Install pebble. This installs `skim` too.\n\n", fence(install), fence("pebble | skim"))
    assert not guide.steps[-1].reading.guesses


def test_setup_and_an_earlier_guide_run_first_and_import_keeps_them(lab, plan):
    lab.write("docs/install.md", mark("secret KEY") + fence("sudo ls") + fence("$ echo a\na"))
    guide = plan(fence("b"), mark("setup touch 'a b'"), mark("after install.md"), path="docs/guide.md")
    assert [step.label for step in guide.steps] == [
        "docs/guide.md:5",
        "docs/install.md:2",
        "docs/install.md:6",
        "docs/guide.md:1",
    ]
    assert (guide.setup, guide.secrets) == (("setup touch 'a b'", "after install.md"), ("KEY",))
    assert not any(step.doubts or step.reading.answers for step in guide.steps)
    lab.write("recipes/a.yaml", lab.cli("import", "docs/guide.md").stdout)
    [imported] = lab.plans("a")
    assert [meaning(step) for step in imported.steps if step.kind != "prose"] == list(
        map(meaning, guide.steps)
    )


SETTINGS = """\
varies = ['took \\d+']

[labels]
cmdl = "bash"

[guides."docs/**/*.md"]
marks = ["after docs/install.md", "timeout 1m", "set <name>=a"]

[guides."docs/a/b.md".before]
"tool login" = "skip needs an account"
"## Deploy" = ["skip-section"]
"""


def test_settings_give_marks_to_guides_that_have_none(lab, plan):
    lab.write("pyproject.toml", "")
    lab.write("guidegen.toml", SETTINGS)
    lab.write("docs/a/b.md", "")
    assert [step.source for step in plan(fence("true"), path="docs/install.md").steps] == ["true"]
    pieces = [fence("tool <name>", "cmdl"), fence("tool login"), fence("$ a\nb"), "## Deploy\n", fence("c")]
    _, named, login, session, deploy = plan(*pieces, path="docs/a/b.md").steps
    assert (named.source, named.timeout, named.reading.if_fails) == ("tool a", 60, None)
    assert (login.reason, deploy.runs, session.varies) == ("needs an account", False, (r"took \d+",))
    assert len(plan(fence("ls")).steps) == 1


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ("\nvaries = [", "guidegen.toml:1:1: not valid TOML"),
        ("\nlabels = 1 2", "guidegen.toml:2:12: not valid TOML"),
        ("\n[lables]", "guidegen.toml:2:1: unknown key 'lables'; did you mean 'labels'?"),
        ("varies = ['(']", "guidegen.toml:1:1: the mark 'varies': bad regular expression"),
        ("varies = ['.*']", "matches empty text"),
        ('[guides."*.md"]\nmarks = [\n"setpu a"]', "guidegen.toml:3:1: unknown mark 'setpu'; did you mean"),
        ('[guides."*.md"]\nmarks = ["may-fail"]', "belongs under 'before'"),
        ('[guides."*.md"]\nmarks = ["after gone.md"]', "guidegen.toml:2:1: there is no guide gone.md"),
        ('[guides."guide.md"]\nmarks = ["after guide.md"]', "guides come after each other"),
        ('[guides."gone.md"]', "there is no guide gone.md"),
        ('[guides."guide.md".before]\ngone = "skip"', "guidegen.toml:2:1: no block or heading"),
    ],
)
def test_a_fault_in_the_settings_is_named_with_its_line(lab, plan, settings, fault):
    lab.write("guidegen.toml", settings)
    with pytest.raises(BadInput) as error:
        plan(fence("ls"))
    assert fault in str(error.value)


def test_to_install_the_checkout_does_not_put_the_guide_in_it(lab, plan):
    lab.write("pyproject.toml", "")
    lab.write("data.csv", "")
    guide = plan(mark("setup pip install ."), fence("tool new"))
    assert (guide.checkout.start, "mktemp" in guide.steps[0].source) == (".", True)
    assert plan(mark("setup pip install ."), fence("cat data.csv")).steps[0].source == "pip install ."


@pytest.mark.parametrize(("name", "words"), [("a.rst", "pandoc"), ("docs/a.ipynb", "nbconvert")])
def test_another_format_is_refused_with_a_way_to_convert_it(lab, name, words):
    lab.write(name, "")
    for command in ("check", "import"):
        result = lab.cli(command, name)
        assert (result.exit_code, words in result.stderr) == (2, True)
