"""All that one part of a plan has while it runs, but for its shell."""

import os
from collections import defaultdict
from contextlib import ExitStack, closing

from guidegen.errors import Doubt
from guidegen.evidence.outcome import stored
from guidegen.evidence.record import StoredDoubt
from guidegen.evidence.staleness import Tree
from guidegen.host.model import Host
from guidegen.plan.model import Part, Plan, Step
from guidegen.run.environment import RunEnvironment, credentials_of
from guidegen.run.mock import MockGpu
from guidegen.run.questions import Miss
from guidegen.run.settings import Settings
from guidegen.shell import landlock
from guidegen.shell.output import Log
from guidegen.workspace.cache import CachedResult, Results
from guidegen.workspace.files import Folder
from guidegen.workspace.keys import Keys
from guidegen.workspace.leases import lease_port
from guidegen.workspace.runs import moved_to, new_run
from guidegen.workspace.usage import Usage, copy_checkout


class Context:
    def __init__(self, plan: Plan, part: Part, host: Host, settings: Settings, held: ExitStack) -> None:
        """Make the run's folder. Its claim, its log and its leases last until `held` is closed."""
        self.plan = plan
        self.part = part
        self.host = host
        self.settings = settings
        self.held = held

        if not settings.unconfined:
            landlock.require()
        self.run = held.enter_context(new_run(settings.work))
        if settings.outside and plan.scratch:
            held.enter_context(moved_to(settings.outside, self.run))
        ports = {name: str(lease_port(held)) for name in plan.ports}
        self.environment = RunEnvironment.of(plan, settings, self.run, ports)
        self.log = held.enter_context(closing(Log(self.run.log, credentials_of(plan))))
        self.log.learn([*os.environ.items(), *self.environment.variables.items()])
        self.log.append(os.fsencode(f"# {plan.name}\n"))
        self.usage = Usage(plan, self.run, self.environment.inherited)
        if plan.checkout and not part.steps[0].carry:
            self.usage.watch(Tree(copy_checkout(plan.checkout, self.run.plan)))
        self.log.learn(self.log.credentials.in_files([self.run.plan]))

        self.folder = Folder(self.run.plan.resolve())
        scratch = None if settings.unconfined else self.environment.confinement.variables
        self.keys = Keys(plan, part, host, self.environment.wheel_source, self.environment.variables, scratch)
        self.results = Results(settings.work, self.run, rehearsal=bool(plan.rehearses))
        self.private_programs = self.environment.private_programs(part.steps)
        self.mock = MockGpu.if_needed(plan, host, self.run.path / "mock")

        # What the steps add as they go.
        self.has_gpus = False
        self.not_reused: list[str] = []
        self.doubts: dict[str, list[StoredDoubt]] = defaultdict(list)
        self.misses: list[Miss] = []
        self.reusable: dict[str, CachedResult] = {}
        self.borrowed_programs: list[str] = []

    def doubt(self, step: Step, doubt: Doubt) -> None:
        """Keep this run from passing, for what was seen at this step."""
        self.doubts[step.id].append(stored(doubt, step))
