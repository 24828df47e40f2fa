"""All that the checks of one plan share."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from guidegen.audit.answers import Answers
from guidegen.audit.command import INHERITED_PATH, Command
from guidegen.audit.files import Build, Files
from guidegen.audit.notes import Notes
from guidegen.audit.tools import Tools
from guidegen.audit.words import ROOT, is_known, path_of
from guidegen.recipe.checks import Needs


@dataclass
class Context:
    tools: Tools
    answers: Answers
    notes: Notes
    files: Files
    environment: Mapping[str, str] = field(default_factory=dict)
    """What the install steps leave, less the secrets."""
    needs: Needs = field(default_factory=Needs)
    """Those of the steps so far."""
    builds: dict[str, Build] = field(default_factory=dict)
    incomplete: str = ""
    """Why the plan may have tools that the audit has not installed."""

    def search_path(self, command: Command) -> list[str]:
        written = ":".join(command.variables["PATH"]).replace(
            INHERITED_PATH, self.environment.get("PATH", os.defpath)
        )
        return [path_of(folder, command.folder) for folder in written.split(":")]

    def locate(self, command: Command) -> Path | None:
        """The program that the command starts, if it is installed."""
        name = command.words[0]
        if "/" in name:
            return self.files.real(path_of(name, command.folder))
        for folder in self.search_path(command):
            if not (real := self.files.real(folder)):
                if not is_known(folder) or (folder.startswith(ROOT) and self.files.may_hold_anything(folder)):
                    return None  # it may hold a program of this name, which would come first
            elif found := shutil.which(name, path=real):
                return Path(found)
        return None

    def absent(self, kind: str, subject: str, message: str, command: Command, doubt: str = "") -> None:
        """Something is not installed, which is a finding unless there is a reason for doubt."""
        doubt = doubt or self.incomplete or ("it is only used on a condition" if command.guarded else "")
        if doubt:
            self.notes.unsure(subject, f"it was not found, but {doubt}")
        else:
            self.notes.found(kind, message)
