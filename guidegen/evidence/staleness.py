"""Why a record has lapsed: the plan has other steps now, or what the run read has changed."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from guidegen.digests import content_digest, signature
from guidegen.evidence.record import Record, UsedInput
from guidegen.plan.model import Plan, digest, file_digest
from guidegen.repository import files_of

_NAMED = 3
_RECORD_FILE = re.compile(r"_\d{8}T\d{6}Z_[0-9a-f]{10}\.json$")


class Tree:
    """A repository's files, and its folders as `name/`. Records are left out, or each would lapse itself."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self.files = {name: source for name, source in files.items() if not _RECORD_FILE.search(name)}
        self._folders: dict[str, set[str]] = defaultdict(set)
        for name in self.files:
            while name:
                name, _, child = name.rpartition("/")
                self._folders[f"{name or '.'}/"].add(child)
        self.names = dict.fromkeys([*self.files, *self._folders]).keys()

    def digest(self, name: str) -> str:
        """Of a file's bytes and whether it can be run, a link's target, or the names in a folder."""
        if name in self._folders:
            return digest(sorted(self._folders[name]))[:16]
        source = self.files[name]
        if source.is_symlink():
            return digest(str(source.readlink()))[:16]
        if not os.access(source, os.R_OK) or source.is_dir():
            return "unread"
        return digest([file_digest(source), bool(source.stat().st_mode & 0o100)])[:16]


class Lapses:
    """Holds records to the files as they are now. Make one for each look: it reads a file only once."""

    def __init__(self, *, on_this_host: bool) -> None:
        """Inputs outside the project are only looked at `on_this_host`."""
        self._on_this_host = on_this_host
        self._tree = cache(lambda root: Tree(dict(files_of(root))))
        self._file_digest = cache(Tree.digest)
        self._input_digest = cache(content_digest)

    def of(self, plan: Plan, record: Record) -> str:
        """What has changed of all that the run used, if anything has."""
        changed = []
        if plan.checkout and record.used.files:
            tree = self._tree(plan.checkout.root)
            for name, then in record.used.files.items():
                if name not in tree.names or (then and then != self._file_digest(tree, name)):
                    changed.append(name)
        if self._on_this_host:
            changed += [name for name, then in record.used.inputs.items() if self._differs(name, then)]
        return f"{_listed(changed)} changed" if changed else ""

    def _differs(self, name: str, then: UsedInput) -> bool:
        """A host that lacks the input can't tell."""
        path = Path(os.path.expandvars(name))
        stamp = signature(path, ["."]) if path.is_absolute() else ""
        return bool(stamp) and stamp != then.stamp and self._input_digest(path) != then.digest


def step_digests(plan: Plan) -> tuple[str, ...]:
    """Each step's own share of the fingerprint."""
    return tuple(digest([step.action, step.checks])[:12] for step in plan.steps)


def what_changed(plan: Plan, record: Record) -> str:
    """For a record of another fingerprint."""
    if not record.step_digests:
        return "its commands or pins changed"
    changed, removed = [], []
    matcher = SequenceMatcher(None, record.step_digests, step_digests(plan), autojunk=False)
    for edit, old, old_end, new, new_end in matcher.get_opcodes():
        if edit == "delete":
            removed += [step.id for step in record.steps[old:old_end]]
        elif edit != "equal":
            changed += [step.label for step in plan.steps[new:new_end]]
    pins = sorted({name for name, _ in record.pins.items() ^ plan.pins.items()})
    clauses = []
    if changed:
        clauses.append(f"{_listed(changed)} changed")
    if removed:
        clauses.append(f"{_listed(removed)} went")
    if pins:
        clauses.append(f"the pin of {_listed(pins)} changed")
    if not clauses and plan.rehearses:
        return "the real plan, or how it is rehearsed, changed"
    return "; ".join(clauses) or "its ports, environment or wheels changed"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
    return ", ".join(f"'{name}'" for name in names[:_NAMED]) + more
