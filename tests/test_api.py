import doctest
import os
import re
import signal
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import guidegen

PAGE = Path(__file__).parents[1] / "docs/manual/python.md"


def test_the_manual_s_examples_do_what_they_show_and_nothing_is_printed(lab, capfd):
    fences = [token for token in MarkdownIt().parse(PAGE.read_text()) if token.type == "fence"]
    lab.write(re.fullmatch(r'yaml title="(.+)"', fences[0].info)[1], fences[0].content)
    session = "\n".join(fence.content for fence in fences[1:])
    examples = doctest.DocTestParser().get_doctest(session, {}, PAGE.name, None, None)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(examples)
    assert (tuple(capfd.readouterr()), failed) == (("", ""), 0)
    assert attempted > 10


def test_the_api_is_five_functions_and_their_types():
    functions = {name for name in guidegen.__all__ if not isinstance(getattr(guidegen, name), type)}
    assert functions == {"load", "verify", "status", "render", "explain"}


def test_another_folder_s_project_is_verified_with_progress(lab, tmp_path_factory, monkeypatch):
    lab.recipe("true")
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    seen = []
    guidegen.verify(
        project=lab.root, progress=lambda plan, step, result: seen.append(result and result.status)
    )
    assert seen == [None, "passed"]
    assert [known.status for known in guidegen.status(project=lab.root)] == ["passed"]
    assert list(Path().iterdir()) == []


def test_an_interrupt_stops_the_run_and_records_nothing(lab, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    lab.recipe(f"kill -INT {os.getpid()}; sleep 600")
    with pytest.raises(KeyboardInterrupt):
        guidegen.verify()
    assert (lab.running(), list(lab.root.glob("evidence/*.json"))) == ([], [])


@pytest.mark.parametrize(
    "arguments", [{"jobs": 0}, {"max_download": "lots"}, {"pins": {"a": "new"}}, {"project": "nowhere"}]
)
def test_bad_arguments_are_bad_input(lab, arguments):
    lab.recipe("true")
    with pytest.raises(guidegen.BadInput):
        guidegen.verify(**arguments)
