"""What a run of a guide says of its answers, and what `--update` makes of that."""

import codecs
import json

import pytest


def guide(lab, text, name="guide.md"):
    return lab.write(name, text.replace("'''", "```"))


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("'''console\n$ cat b\ncat: b: No such file or directory\n'''", "passed"),
        ("'''bash\ntrue\ncat b\n'''\nOutput:\n'''\ncat: b: No such file or directory\n'''", "passed"),
        ("'''bash\nfalse\ncat b\n'''\nOutput:\n'''\ncat: b: No such file or directory\n'''", "failed"),
        ("'''console\n$ sh -c 'echo 3 unknown; exit 1'\n3 unknown\n'''", "failed"),
        ("'''console\n$ (echo 3 unknown && exit 1)\n3 unknown\n'''", "partial"),
        ("'''pycon\n>>> print('Error: none') or 1 / 0\nError: none\n...\n'''", "failed"),
        ("'''pycon\n>>> print('ERROR a') or 1 / 0\nERROR a\n...\n'''", "failed"),
        ("'''pycon\n>>> 1\n1\n>>> 2\n'''", "partial"),
        ("'''python\n{}['a']  # raises KeyError\nprint(1)  # 1\n'''", "passed"),
        ("'''python\n[][1]  # raises KeyError\n'''", "failed"),
        ("'''python\n# error, as it has no a\n{}['a']\n'''", "partial"),
        ("'''python\n{}['a']  # this fails, as it has no a\n'''", "partial"),
        ("It raises `KeyError`:\n'''python\ntry: 1 / 0\nexcept KeyError: pass\n'''", "failed"),
        ("'''python\nimport os\nprint(0)\nos.system('false')\nprint(1)  # 1\n'''", "partial"),
        ("'''console\n$ seq 3000\n1\n...\n1500\n...\n'''", "passed"),
    ],
)
def test_a_command_may_fail_only_as_is_shown(lab, text, status):
    guide(lab, text)
    assert lab.verify("guide.md")["status"] == status


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("'''bash\n: pip install a\n'''\n'''python\nprint(len(rows))\n'''", "partial"),
        ("'''bash\n: pip install a\n'''\n'''python\nrow = 1\nprint(rows)\n'''", "failed"),
        ("'''bash\n: pip install a\n'''\n'''python\nimport os\nprint(json.dumps(1))\n'''", "failed"),
        ("'''python\nprint(json.dumps(1))\n'''\nThen `pip install a`.", "partial"),
        ("'''python\ndef f(self): pass\n'''\n'''python\nself.a\n'''\n`pip install a`", "partial"),
        ("'''python\nprint(total)\n'''", "failed"),
        ("'''bash\n: pip install a\nsort sales.csv\n'''", "partial"),
        ("'''bash\n: pip install a\ncat sales.csv | sort\n'''", "partial"),
        ("'''bash\n: pip install a\ncat sales.csv\n'''", "failed"),
        ("'''bash\n: pip install a\nsort --no-such-flag sales.csv\n'''", "failed"),
        ("'''bash\n: pip install a\necho 1 > old.csv\n'''\n'''bash\nsort new.csv\n'''", "failed"),
        ("'''python\nname = input('Name: ')\n'''", "partial"),
        ("On Python 3.99 and later:\n'''python\nfrom copy import anew\n'''", "partial"),
        ("'''bash\n: pip install a\nls | gone\n'''", "partial"),
        ("'''bash\n: pip install gone-cli\nls | gone\n'''", "failed"),
        ("It comes with `gone`.\n'''bash\n: pip install a\nls | gone\n'''", "failed"),
        ("'''bash\n: pip install .\nls | gone\n'''", "failed"),
        ("'''bash\n: pip install pebble\n'''\n'''bash\ncd pebble\n'''", "partial"),
        ("'''bash\n: pip install pebble\n'''\n'''bash\ncd build\n'''", "failed"),
        ("'''python\nn = int('a')  # => raises an error\n'''", "partial"),
        ("'''bash\ntrue\n'''\n'''{eval-rst}\n.. demo::\n    import a\n'''", "partial"),
        ("'''python\nimport os\nclass A(int): os.environ['A'] += 'a'\n'''", "failed"),
        ("'''python\nimport os\nclass A(int): os.mkdir('a')\n'''\n" * 2, "partial"),
    ],
)
def test_what_a_reader_is_to_bring_is_a_question_and_a_slip_is_rot(lab, text, status):
    guide(lab, text)
    assert lab.verify("guide.md")["status"] == status


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("'''python\nprint(2 + 2)  # prints 5\n'''", "failed"),
        ("'''python\nprint([1])\n'''\nThis prints:\n'''python\n[2]\n'''", "failed"),
        ("'''console\n// Say it\n$ echo a\n// It answers\na\n'''", "passed"),
        ("'''bash\ntrue\n'''\n\n<pre><code>$ echo a\nb\n</code></pre>", "partial"),
        ("'''bash\necho true | sh\n'''\nAdd this to your settings:\n'''json\n1\n'''", "passed"),
        ("It looks like this:\n'''json\n1\n'''\n'''console\n$ cat a.json\n1\n'''", "passed"),
        (
            "Create `a.py`:\n'''python\nprint(1)\n'''\nChange the file to:\n'''python\nprint(2)\n'''\n"
            "'''console\n$ python a.py\n2\n'''",
            "passed",
        ),
    ],
)
def test_an_answer_is_told_from_a_remark_and_from_a_file(lab, text, status):
    guide(lab, text)
    assert lab.verify("guide.md")["status"] == status


@pytest.mark.parametrize(
    ("text", "right", "wrong", "status"),
    [
        ("'''bash\necho 1\n\n# and\necho 2  # => @\n'''", "2", "1", "failed"),
        ("'''python\nprint('b')\nprint('c')  #> @\n'''", "c", "b", "failed"),
        ("'''pycon\n>>> 5\n>>> for n in 'a':\n...     n\n...\n>>> 1 + 1  # @\n'''", "2", "3", "partial"),
        ("'''console\n$ echo 3\n$ echo 2  # => @\n'''", "2", "3", "partial"),
        ("'''python\nprint(1 + 1)  # should print @\n'''", "2", "3", "partial"),
        ("'''python\nrange(2)  # @\n'''", "range(0, 2)", "range(2)", "partial"),
        ("'''python\n1 + 1  # => @ (not 3.0)\n'''", "2", "3", "failed"),
        ("'''python\nprint('Hello, World')  # @, World\n'''", "Hello", "Goodbye", "partial"),
        ("'''python\nprint(1)\n\n" + '"""\nOutput:\n@\n"""' + "\n'''", "1", "2", "failed"),
        ("'''bash\necho 4\n'''\nThis prints `@`.", "4", "5", "partial"),
        ("'''bash\necho [1]\n'''\nThe server says:\n'''json\n[@]\n'''", "1", "2", "partial"),
        ("'''bash\necho a: 1\n'''\nThis gives:\n'''yaml\na: @\n'''", "1", "2", "partial"),
        ("'''console\n$ echo Timeout: 30.00 s\nTimeout: @ s\n'''", "30.00", "60.00", "failed"),
    ],
)
def test_each_form_of_an_answer_is_held_to_its_own_command(lab, text, right, wrong, status):
    path = guide(lab, text.replace("@", wrong))
    assert lab.verify("guide.md")["status"] == status
    if status == "failed":
        assert lab.verify("guide.md", "--update")["status"] == "passed"
        assert path.read_text() == text.replace("@", right).replace("'''", "```")
    else:
        guide(lab, text.replace("@", right))
        assert lab.verify("guide.md")["status"] == "passed"


@pytest.mark.parametrize(("word", "status"), [("name", "passed"), ("age", "failed")])
def test_a_panel_may_have_any_width(lab, word, status):
    wide = f"╭─ Error ──────────╮\n│ Missing the {word} │\n╰──────────────────╯"
    narrow = "╭─ Error ─────╮\n│ Missing the │\n│ name        │\n╰─────────────╯"
    lab.write("tool", f"echo '{wide}'; exit 2")
    guide(lab, f"'''console\n$ sh $LAB/tool\n{narrow}\n'''")
    assert lab.verify("guide.md")["status"] == status


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("To divide by zero raises an error:", "", "partial"),
        ("", "This fails, as it should. Mend it:", "partial"),
        ("If that fails, try:", "If it fails, ask us.", "failed"),
        ("This does not raise an error:", "This fails:", "failed"),
    ],
)
def test_a_failure_that_the_prose_foretells_is_a_question(lab, before, after, status):
    text = f"{before}\n\nMARK\n'''python\n1 / 0\n'''\n\n{after}\n"
    guide(lab, text.replace("MARK", ""))
    result = lab.verify("guide.md")
    assert result["status"] == status
    for doubt in result["doubts"]:
        guide(lab, text.replace("MARK", doubt["remedy"]))
        assert lab.verify("guide.md")["status"] == "passed"


@pytest.mark.parametrize(
    ("aside", "example"),
    [
        ("import pprint", ">>> pprint(1)\n1"),
        ("import string\nstring.digits = ''", ">>> import string\n>>> len(string.digits)\n10"),
    ],
)
def test_state_from_another_section_is_a_question_that_update_leaves(lab, aside, example):
    text = "'''python\nfrom pprint import pprint\n'''\n## A\n{}'''python\n{}\n'''\n{}'''pycon\n{}\n'''\n"
    before = guide(lab, text.format("", aside, "## B\n", example)).read_bytes()
    [doubt] = lab.verify("guide.md", "--update")["doubts"]
    assert (doubt["place"], (lab.root / "guide.md").read_bytes()) == ("guide.md:5", before)
    for mark, heading, status in [
        (doubt["remedy"] + "\n", "## B\n", "passed"),
        ("<!-- guidegen: run -->\n", "## B\n", "failed"),
        ("", "", "failed"),
    ]:
        guide(lab, text.format(mark, aside, heading, example))
        assert lab.verify("guide.md")["status"] == status


def test_a_failure_of_the_repositorys_own_tests_is_a_question(lab):
    lab.write("tests/__init__.py", "")
    lab.write("tests/test_a.py", "1 / 0")
    own = "import unittest\nclass T(unittest.TestCase):\n    def test(self): pass"
    text = f"'''python title=test_b.py\n{own}\n'''\n'''bash\npython -m unittest\n'''\n"
    guide(lab, text)
    [doubt] = lab.verify("guide.md")["doubts"]
    for mark, status in [(doubt["remedy"], "passed"), ("<!-- guidegen: start . -->", "failed")]:
        guide(lab, f"{mark}\n{text}")
        assert lab.verify("guide.md")["status"] == status


def test_a_question_names_only_what_was_missing(lab):
    guide(lab, "'''bash\n: pip install a\nls | sort | gone\n'''")
    [doubt] = lab.verify("guide.md")["doubts"]
    assert doubt["message"].startswith("no block provides 'gone';")


def test_python_keeps_its_state_as_a_readers_would(lab):
    guide(
        lab,
        "'''bash\nmkdir d; echo 'n = 1' > lib.py\n'''\n"
        "'''pycon\n>>> import asyncio, lib, os\n>>> await asyncio.sleep(0, lib.n)\n1\n'''\n"
        "'''bash\necho 'n = 2' > lib.py\n'''\n"
        "'''pycon\n>>> import lib\n>>> os.chdir('d')\n>>> lib.n, os.listdir()\n(2, [])\n'''\n",
    )
    assert lab.verify("guide.md")["status"] == "passed"


def test_one_run_shows_each_wrong_answer_and_a_traceback_with_the_guides_lines(lab):
    guide(
        lab,
        "'''console\n$ echo 1\n2\n$ echo a\nb\n'''\n"
        "'''python\ndef f():\n    return 1 / 0\n'''\n'''pycon\n>>> 3\n4\n>>> f()\n'''\n'''bash\ntrue\n'''\n",
    )
    said = lab.cli("verify", "guide.md").stdout
    for text in ("- 2\n    | + 1", "- b\n    | + a", "- 4\n    | + 3"):
        assert text in said
    assert 'File "guide.md", line 9, in f\n    |     return 1 / 0' in said


@pytest.mark.parametrize(
    ("text", "line", "mark"),
    [
        ("'''python\nimport gone\n'''", 1, "setup"),
        ("'''bash\ntrue\n'''\n\n> '''bash\n> false\n> '''", 5, "skip"),
        ("'''bash\necho a\n'''\n'''text\nb\n'''", 4, "output"),
        ("'''bash\ndocker run a > b\n'''\n'''bash\ncat b\n'''", 1, "skip"),
    ],
)
def test_a_failure_that_may_come_from_a_guess_is_a_question(lab, text, line, mark):
    guide(lab, text)
    result = lab.verify("guide.md")
    assert (result["status"], result["exit"], "failed" in result["statuses"]) == ("partial", 1, True)
    [doubt] = result["doubts"]
    assert (doubt["place"], f"guidegen: {mark}" in doubt["remedy"]) == (f"guide.md:{line}", True)


BEFORE = """\
1. In a list:  \t

   '''console
   $ seq 3
   1
   5
   $ echo Built in 0.50 s; echo b
   Built in 0.25 s
   a
   '''

> '''pycon
> >>> 1
> 1
> >>> 'é'
> '''

'''python
print("b")  # => "a"
print(1, 2, sep="\\n")
#> 1
#> 3
'''

'''bash
docker ps
'''

'''bash
echo state: new
'''
'''text
state: old
'''"""
AFTER = (
    BEFORE.replace("   5\n", "   2\n   3\n")
    .replace("   a\n", "   b\n")
    .replace("'é'\n", "'é'\n> 'é'\n")
    .replace('"a"', '"b"')
    .replace("#> 3", "#> 2")
    .replace("'''bash\ndocker", "<!-- guidegen: skip needs docker -->\n'''bash\ndocker")
    .replace("'''text\nstate: old", "<!-- guidegen: output -->\n'''text\nstate: new")
)


@pytest.mark.parametrize(
    ("mark", "codec", "end"),
    [(b"", "utf-8", "\n"), (codecs.BOM_UTF8, "utf-8", "\r\n"), (codecs.BOM_UTF16_BE, "utf-16-be", "\r\n")],
)
def test_update_writes_answers_and_marks_and_keeps_every_other_byte(lab, mark, codec, end):
    before, after = (mark + t.replace("'''", "```").replace("\n", end).encode(codec) for t in (BEFORE, AFTER))
    lab.write("real.md", before).chmod(0o640)
    (lab.root / "guide.md").symlink_to("real.md")
    ran = lab.cli("verify", "guide.md", "--update")
    assert (lab.root / "real.md").read_bytes() == after
    assert (ran.exit_code, "\n-state: old\n+state: new\n" in ran.stdout) == (0, True)
    assert (lab.root / "guide.md").is_symlink()
    assert (lab.root / "real.md").stat().st_mode & 0o777 == 0o640
    assert "Nothing to update" in lab.cli("verify", "guide.md", "--update").stdout


@pytest.mark.parametrize(
    "text",
    [
        "'''console\n$ cat gone\nwords\n'''",
        "'''pycon\n>>> 1 / 0\nKeyError: 'a'\n'''",
        "'''console\n$ false\n$ echo $?\n0\n'''",
        "'''console\n$ python3 -c '1 / 0' || true\n1\n'''",
        "'''console\n$ cat gone || true\nwords\n'''",
        "'''bash\necho state: new\n'''\nThe tool says:\n'''\nstate: old\n'''",
        "'''console\n$ true\nAll is well\n'''",
        "> '''bash\n> false\n> '''",
        "'''bash\ndocker run a > b\n'''\n'''bash\ncat b\n'''",
        "'''bash\necho a b c\n'''\n'''text\nWords of the author's own\n'''",
    ],
)
def test_update_hides_no_failure_and_loses_no_text(lab, text):
    before = guide(lab, text).read_bytes()
    assert lab.cli("verify", "guide.md", "--update").exit_code == 1
    assert (lab.root / "guide.md").read_bytes() == before


def test_update_confirms_each_guessed_file_in_one_round(lab):
    scripts = "".join(f"'''sh\n#!/bin/sh\ntrue\n'''\n'''sh\nsh {name}.sh\n'''\n" for name in "abc")
    path = guide(lab, f"{scripts}'''sh\necho >> $LAB/runs; false\n'''\n")
    assert lab.verify("guide.md", "--update")["status"] == "failed"
    assert path.read_text().count("guidegen: file") == 3
    assert (lab.root / "runs").read_text() == "\n\n"


def test_update_writes_no_line_number_that_the_next_edit_would_move(lab):
    code = "here = __import__('sys')._getframe(); print('at', f'{here.f_code.co_filename}:{here.f_lineno}')"
    path = guide(lab, f"'''pycon\n>>> {code}\nat a.py:1\n'''")
    assert lab.verify("guide.md", "--update")["status"] == "passed"
    assert "\nat ...\n" in path.read_text()


def test_update_writes_no_secret_no_path_of_the_run_and_no_command(lab, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2hunter2")
    typed = """$ printf '%s\\n' "key $KEY" "in $PWD/a" '$ false' $'\\x60\\x60\\x60' end"""
    text = f"<!-- guidegen: secret KEY -->\n<!-- guidegen: needs env=KEY -->\n'''console\n{typed}\nold\n'''\n"
    path = guide(lab, text)
    ran = lab.cli("verify", "guide.md", "--update")
    assert path.read_text().endswith(f"{typed}\nkey ...\nin .../a\n...\n...\nend\n```\n")
    assert (ran.exit_code, "hunter2" in ran.output) == (0, False)


def test_update_writes_no_name_of_a_temporary_file(lab):
    path = guide(lab, "'''console\n$ echo in $(mktemp -u -p /tmp)/a\nold\n'''\n")
    assert lab.verify("guide.md", "--update")["status"] == "passed"
    assert "\nin .../a\n" in path.read_text()


def test_update_leaves_a_guide_that_was_edited_during_the_run(lab):
    path = guide(lab, "'''console\n$ echo Words >> \"$LAB/guide.md\"; echo a\nb\n'''\n")
    ran = lab.cli("verify", "guide.md", "--update")
    assert (ran.exit_code, "edited during the run" in ran.stderr) == (2, True)
    assert path.read_text().endswith("b\n```\nWords\n")


def test_keep_going_goes_on_in_the_same_shell_and_interpreter(lab):
    guide(
        lab,
        "'''pycon\n>>> 1 / 0\n>>> n = 1\n>>> {}['a']\n'''\n'''bash\nX=1\nfalse\ntrue\n'''\n"
        "'''bash\n(false; true)\n'''\n'''bash\ncd gone && ls\nX+=2\n'''\n'''bash\ntest $X = 12\n'''\n"
        "'''python\nassert n == 1\n'''\n'''bash\nexit 3\n'''\n'''bash\ntrue\n'''\n",
    )
    assert lab.verify("guide.md")["statuses"] == ["failed", *["skipped"] * 7]
    result = lab.verify("guide.md", "--keep-going")
    assert result["statuses"] == [*["failed"] * 4, "passed", "passed", "failed", "skipped"]
    assert (result["status"], "guide.md:1 " in result["reason"]) == ("failed", True)


def test_a_folder_means_each_guide_in_it(lab):
    for name in ("a.md", "deep/b.mdx", ".hidden/c.md", "node_modules/d.md"):
        guide(lab, "'''bash\ntrue\n'''", f"docs/{name}")
    guide(lab, "Only words.", "docs/prose/e.md")
    assert [result["recipe"] for result in lab.results("verify", "docs")] == ["docs/a.md", "docs/deep/b.mdx"]
    assert "has anything to run" in lab.cli("verify", "docs/prose").stderr


def test_a_guides_script_opens_with_what_would_run(lab):
    guide(lab, "'''console\n$ echo {a}\n{a}\n'''\n'''bash\ndocker ps\n'''\n'''python\nprint(1)\n'''\n")
    opening = lab.cli("script", "guide.md").stdout.split("\n")[4:12]
    assert [line[2:].strip() for line in opening if line != "#"] == [
        "guide.md:1: runs console",
        "echo {a}",
        "guide.md:5: not run: it runs docker",
        "guide.md:8: runs python",
        "print(1)",
    ]


@pytest.mark.parametrize(
    ("text", "account"),
    [
        ("'''bash\necho 1\n'''\nOutput:\n'''\n1\n'''", "1 ran, 1 of output, 0 not run"),
        ("'''console\n$ echo 1\n'''\nOutput:\n'''\n1\n'''", "1 ran, 1 of output, 0 not run"),
        ("'''bash\necho 1  # => 1\n'''", "1 ran, 0 not run"),
        ("'''bash\necho 1\n'''\nThis prints `1`.", "1 ran, 0 not run"),
    ],
)
def test_the_account_of_the_blocks_adds_up_to_the_fences(lab, text, account):
    guide(lab, text)
    assert f"Blocks: {account}." in lab.cli("verify", "guide.md").output


def test_a_question_in_a_recipe_blames_no_guide(lab):
    lab.write("recipes/demo.yaml", "format: 1\ntitle: Demo\nsteps: [{id: say, run: seq 2, prints: '1'}]\n")
    [result] = json.loads(lab.cli("verify", "--json").stdout)["results"]
    assert result["status"] == "partial"
    assert result["reason"].startswith("step 'say' failed, but the recipe may be at fault: it printed lines")
