"""Results as JUnit XML: a suite for each recipe, and a case for each plan."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from guidegen.evidence.result import Result
from guidegen.evidence.wording import doubt_lines, status_word

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(results: Sequence[Result], *, strict: bool) -> bytes:
    """Only a pass is a pass: a rehearsal, `partial`, `skipped` and `known-failure` are skipped cases.

    A doubt is a failure, as it is in the exit status.
    """
    root = ElementTree.Element("testsuites", name="guidegen")
    for recipe in dict.fromkeys(result.plan.recipe for result in results):
        suite = ElementTree.SubElement(root, "testsuite", name=recipe)
        for result in results:
            if result.plan.recipe == recipe:
                suite.append(_case(result, strict))
        suite.set("tests", str(len(suite)))
        suite.set("failures", str(len(suite.findall("*/failure"))))
        suite.set("skipped", str(len(suite.findall("*/skipped"))))
        suite.set("errors", "0")
    ElementTree.indent(root)
    return _NOT_XML.sub("?", ElementTree.tostring(root, "unicode")).encode() + b"\n"


def _case(result: Result, strict: bool) -> ElementTree.Element:
    plan = result.plan
    name = plan.name + (" (stand-in)" if plan.stand_in else "") + (" (rehearsal)" if plan.rehearses else "")
    seconds = sum(step.seconds for step in result.steps)
    case = ElementTree.Element("testcase", classname=plan.recipe, name=name, time=f"{seconds:.3f}")
    if result.status != "passed" or plan.rehearses:
        failed = result.is_bad or (strict and result.status == "partial")
        message = ": ".join(filter(None, [status_word(result), result.reason or "; ".join(result.notes)]))
        note = ElementTree.SubElement(case, "failure" if failed else "skipped", message=message)
        findings = [f"{finding.kind}: {finding.message}" for finding in result.findings]
        # GitLab shows the text and not the message.
        note.text = "\n".join(
            [
                message,
                *doubt_lines(result.doubts),
                *findings,
                *(s.excerpt for s in result.steps if s.status == "failed"),
            ]
        )
    return case
