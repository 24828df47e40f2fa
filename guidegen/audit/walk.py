"""Go through a plan's steps: run those that install, and check the commands of the rest."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from guidegen.audit.checks import Checks
from guidegen.audit.context import Context
from guidegen.audit.jobs import check_jobs
from guidegen.audit.shell import Shell
from guidegen.audit.state import INHERITED_PATH, State
from guidegen.audit.words import ROOT, path_of
from guidegen.plan.bash import descendants, parse, text
from guidegen.plan.model import Part, Plan, Step
from guidegen.run.runner import Outcome

_ONLY_INSTALLS = re.compile(
    r"(\S*/)?(python[\d.]* -m (venv|pip install)|pip[\d.]* install) |(source|\.) \S+/activate$"
)


def is_install(step: Step) -> bool:
    """A step of the install stage, or one that declares `wheels` and does nothing but install them."""
    if step.kind != "run" or not (step.stage == "install" or step.wheels):
        return False
    root = parse(step.source)
    commands = (text(node) for node in descendants(root) if node.type == "command") if root else [""]
    return step.stage == "install" or all(map(_ONLY_INSTALLS.match, commands))


def _anywhere(step: Step) -> Step:
    """An install can be done without the GPU that it is for, and without the first part's files."""
    needs = step.needs and step.needs.model_copy(update={"gpu": None, "gpus": 0, "gpu_memory": 0})
    return replace(step, needs=needs, carry=())


class Walk:
    def __init__(
        self,
        plan: Plan,
        context: Context,
        install: Callable[[Sequence[Step]], Outcome],
        inherited: Mapping[str, str],
    ) -> None:
        self.outcomes: list[Outcome] = []
        self.audited: list[str] = []
        self.skipped = ""
        self._plan, self._context, self._install, self._inherited = plan, context, install, inherited
        self._checks = Checks(context)
        self._shell = Shell(self._checks)

    def part(self, part: Part) -> bool:
        """Say whether the audit can go on."""
        context = self._context
        if carried := part.steps[0].carry:
            context.notes.step = part.steps[0]
            context.files.carry(carried)
        self._shell.state, context.files.installed, context.incomplete = State(), None, ""
        self._use(self._inherited)
        installs: list[Step] = []
        installed_state = State()
        for installing, group in groupby(part.steps, key=is_install):
            steps = list(group)
            first = steps[0] is part.steps[0]
            if installing and self._shell.state != installed_state:
                # Without the `cd` or the activation before it, it would install somewhere else.
                context.incomplete = f"step '{steps[0].id}' builds on steps that an audit does not run"
            elif installing:
                more = list(map(_anywhere, steps))
                outcome = self._install([*installs, *more])
                if outcome.complete:
                    installs += more
                    self._enter(steps, outcome)
                    installed_state = self._shell.state.copy()
                    continue
                if first and not carried:
                    self._stop(steps, outcome)
                    return False
                context.incomplete = f"step '{steps[0].id}' can't be run without the steps before it"
            for step in steps:
                self._check(step)
        return True

    def _use(self, environment: Mapping[str, str]) -> None:
        plain = {name: value for name, value in environment.items() if name not in self._plan.secrets}
        self._context.environment = plain | self._context.tools.environment

    def _enter(self, steps: Sequence[Step], outcome: Outcome) -> None:
        """Take over the shell that the install steps left."""
        self.outcomes.append(outcome)
        self._checks.listening = False
        for step in steps:
            self._begin(step)
            self._shell.run(step.source, subshell=bool(step.outputs))
        self._checks.listening = True
        self._use(outcome.environment)
        self._context.files.installed = outcome.folder
        self._shell.state.variables["PATH"] = (INHERITED_PATH,)

    def _stop(self, steps: Sequence[Step], outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        step, ran = next(
            p for p in zip(steps, outcome.steps, strict=True) if p[1].status in ("failed", "skipped")
        )
        self._context.notes.step = step
        for finding in outcome.findings:
            self._context.notes.add(finding)
        self.skipped = f"step '{step.id}' {'failed: ' if ran.status == 'failed' else ''}{ran.reason}"

    def _begin(self, step: Step) -> None:
        context = self._context
        context.notes.step = step
        if step.needs:
            context.needs |= step.needs
        for file in step.files:
            context.files.write(path_of(file.name, self._shell.state.folder), text=file.text)

    def _check(self, step: Step) -> None:
        if step.kind == "stop" or not step.runs:
            return
        context = self._context
        self._begin(step)
        self.audited.append(step.id)
        for name in step.inputs:
            path = path_of(name, ROOT)
            if name.startswith("/"):
                for pattern in (path, f"{path}/*"):
                    context.files.guess(pattern, "the reader brings it", lasting=True)
            elif not re.search("[$~`]", name):
                context.files.read(path, "'inputs'", guarded=False)
        # A file, a session or Python is carried out by plain commands, whose effects can be followed.
        commands = step.source if step.kind in ("run", "serve") else step.commands
        jobs = self._shell.run(commands, subshell=bool(step.outputs) or step.kind == "serve")
        check_jobs(jobs, context.notes)
        context.files.end_step(step.outputs)
