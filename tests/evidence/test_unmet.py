"""Why a step was left out: one set of facts, in the verifier's words and in the reader's."""

import json

import pytest

import guidegen
from guidegen.evidence.record import StepResult, Unmet, needs_words
from guidegen.evidence.status import Evidence


def stored(**fields):
    return StepResult.model_validate_json(
        json.dumps({"id": "a", "stage": "run", "status": "skipped"} | fields)
    )


@pytest.mark.parametrize(
    ("sentence", "for_readers"),
    [
        (
            "needs a download of 16 GB, and --max-download is 10 GB; and the variable T, which is not set",
            "needs a download of 16 GB, which the test machine left out; "
            "and the variable T, which the test machine did not have",
        ),
        (
            "needs the command jq, which is not on PATH",
            "needs the program jq, which the test machine did not have",
        ),
        (
            "needs 1 GPU; this host has no GPU (no driver; no tool)",
            "needs 1 GPU, and the test machine has no GPU (no driver; no tool)",
        ),
        ("needs 9 GB of disk; 1.5 GB is free", "needs 9 GB of disk, and the test machine had 1.5 GB"),
    ],
)
def test_a_record_that_has_only_the_sentence_gets_the_data(sentence, for_readers):
    step = stored(reason=sentence)
    assert (needs_words(step.unmet), step.reason_for_readers) == (sentence, for_readers)


@pytest.mark.parametrize(
    "fields",
    [
        {"reason": "needs the variable T, which is not set; and luck"},
        {"reason": "needs the variable T, which is not set", "status": "failed"},
    ],
)
def test_any_other_reason_is_shown_as_it_is(fields):
    assert stored(**fields).reason_for_readers == fields["reason"]


def test_readers_are_told_from_the_data_and_not_from_the_sentence(history):
    first, second = history.lab.plans()[0].steps
    unmet = [Unmet(kind="variable", wanted="T")]
    steps = [
        StepResult(id=first.id, stage=first.stage, status="passed"),
        StepResult(id=second.id, stage=second.stage, status="skipped", reason="wants T", unmet=unmet),
    ]
    history.add("passed skipped", steps=steps)
    told = Evidence.read(history.folder, for_readers=True).result(history.lab.plans()[0])
    assert history.result().reason.endswith("wants T")
    assert told.reason.endswith("needs the variable T, which the test machine did not have")
    assert [run.reason for run in told.each] == [told.reason]


def test_a_run_stores_what_it_lacked_and_no_local_path(lab):
    lab.recipe({"run": "true", "needs": {"env": "NO_SUCH_TOKEN", "commands": str(lab.root / "no-tool")}})
    guidegen.verify(project=lab.root)
    [path] = (lab.root / "evidence").glob("*.json")
    assert json.loads(path.read_bytes())["steps"][0]["unmet"] == [
        {"kind": "variable", "wanted": "NO_SUCH_TOKEN", "had": ""},
        {"kind": "program", "wanted": "<path>/no-tool", "had": ""},
    ]
