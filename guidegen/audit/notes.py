"""What an audit has found so far."""

from collections import Counter
from typing import Literal

from guidegen.audit.words import shown
from guidegen.evidence.audits import Unchecked
from guidegen.findings.model import Finding
from guidegen.plan.model import Step

Subject = Literal["programs", "modules", "flags", "targets", "files", "devices"]

ADVICE = {
    "missing-program": "Add it to an install step, or to 'needs.commands' if the reader brings it.",
    "missing-module": "Correct the name, or add the package to the install step.",
    "import-error": "The installed packages don't fit together, or the name has moved.",
    "unrecognized-arguments": "Use the flag's name in this release, written in full.",
    "unknown-compiler-flag": "Use the flag's name in this release of the compiler.",
    "invalid-argument": "Give the tool what its --help asks for in this release.",
    "unknown-target": "Use a target that this release of the compiler knows.",
    "compiler-refused": "Correct or remove the flag that the compiler names.",
    "missing-input": "Read it where it was written, or list it in 'inputs' if the reader brings it.",
    "missing-output": "Write the file where 'outputs' says, or correct 'outputs'.",
    "device-mismatch": "Compile for the devices that the model is run on.",
    "unmanaged-server": "Give the bare command in a 'serve' step, which waits for it and stops it whole.",
}


class Notes:
    def __init__(self, step: Step) -> None:
        self.step = step
        """The step that is being audited."""
        self.checked = Counter[str]()
        self._findings: dict[tuple[str, str], Finding] = {}
        self._unchecked: dict[Unchecked, None] = {}

    @property
    def findings(self) -> list[Finding]:
        return list(self._findings.values())

    @property
    def unchecked(self) -> list[Unchecked]:
        return list(self._unchecked)

    def held(self, subject: Subject, count: int = 1) -> None:
        if count:
            self.checked[subject] += count

    def found(self, kind: str, message: str) -> None:
        self.add(Finding(kind=kind, message=shown(message), advice=ADVICE[kind]))

    def add(self, finding: Finding) -> None:
        details = finding.details | {"step": self.step.id}
        self._findings[self.step.id, finding.message] = finding.model_copy(update={"details": details})

    def unsure(self, subject: str, reason: str) -> None:
        self._unchecked[Unchecked(step=self.step.id, subject=shown(subject), reason=shown(reason))] = None
