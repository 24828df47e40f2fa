"""How a Markdown guide is read. Nothing here runs its commands."""

import textwrap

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


def roles(plan):
    return ["gap" if step.unverified else step.kind for step in plan.steps]


@pytest.mark.parametrize(
    ("label", "text", "role"),
    [
        (' shell hl_lines="2"', "ls", "run"),
        ("{ .sh .copy }", "ls", "run"),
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
        ("", "ls", "gap"),
        ("console", "ls", "gap"),
        ("text", "$ ls", "gap"),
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
        "tail -f log",
    ],
)
def test_what_is_not_fit_to_run_unasked_is_left_out_until_it_is_marked(plan, commands):
    assert roles(plan(fence(commands))) == ["gap"]
    assert roles(plan(fence("$ " + commands, "console"))) == ["gap"]
    assert roles(plan(mark("run"), fence(commands))) == ["run"]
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
    assert roles(guide) == ["run"] * 4 + ["show"] + ["gap"] * 3 + ["run"]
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
    assert roles(plan(*tabs)) == ["gap", "run", "run", "gap", "gap", "run"]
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
    ("lead", "label", "is_output"),
    [
        ("Expected output:", "", True),
        ("You should see something like this:", "bash", True),
        ("Check what it prints with this:", "bash", False),
        ("The response looks like this:", "json", True),
        ("", "text", True),
        ("To see the output, run:", "", False),
        ("## Output", "", False),
        ("Then:", "", False),
    ],
)
def test_a_fence_after_words_about_output_is_the_output_of_the_block_before(plan, lead, label, is_output):
    first, *rest = plan(fence("ls"), f"{lead}\n\n", fence("a.txt", label)).steps
    assert (first.sample, len(rest)) == (("a.txt", 0) if is_output else ("", 1))


@pytest.mark.parametrize(
    ("lead", "label", "text", "path"),
    [
        ("Save this as `app.py`:", "python", "print(1)", "app.py"),
        ("Create a file named **conf/a.json** with:", "json", "{}", "conf/a.json"),
        ("", "python", "# app.py\nprint(1)", "app.py"),
        ("", "python", "# other.py\nprint(1)", ""),
        ("This will create `a.json`:", "json", "{}", ""),
        ("Create `run.sh`:", "bash", "echo ls > run.sh", ""),
        ("Write `out.csv` from Python:", "python", "save('out.csv')", ""),
    ],
)
def test_a_block_that_the_reader_is_told_to_save_is_a_file(plan, lead, label, text, path):
    assert plan(f"{lead}\n\n", fence(text, label), fence("python app.py")).steps[0].path == path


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
    assert [(s.commands, s.checks, s.sample) for s in blocks] == [
        (s.commands, s.checks, s.sample) for s in guide.steps
    ]
