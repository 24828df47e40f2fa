"""The files that a plan's steps use: where the site serves them, and the blocks that save them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from guidegen.plan.model import File, Step, digest
from guidegen.plan.script import save_file
from guidegen.site.guide import Chapter
from guidegen.site.view import file_name

_CHANGES_FOLDER = re.compile(r"(?:^|[\s;&|({])(?:cd|pushd|popd)\b")

# Any other file is served as `.txt`: MkDocs would make a page of Markdown, and a browser would run HTML.
_LANGUAGES = {
    ".py": "python",
    ".sh": "bash",
    ".json": "json",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".toml": "toml",
    ".cfg": "text",
    ".conf": "text",
    ".csv": "text",
    ".txt": "text",
}


@dataclass(frozen=True)
class Download:
    file: File
    path: str
    anchor: str
    language: str


@dataclass(frozen=True)
class Saves:
    """The blocks that write a page's files. Each stands there once, and is copied in the browser."""

    anchors: dict[tuple[File, ...], str] = field(default_factory=dict)

    def block(self, files: tuple[File, ...]) -> tuple[str, str]:
        """Its anchor and, the first time, its commands."""
        if files in self.anchors:
            return self.anchors[files], ""
        self.anchors[files] = f"files-{digest([[file.name, file.text] for file in files])[:8]}"
        return self.anchors[files], "\n".join(map(save_file, files))


def downloads_of(chapter: Chapter) -> dict[File, Download]:
    files = dict.fromkeys(file for view in chapter.views for step in view.plan.steps for file in step.files)
    names = Counter(_served_as(file) for file in files)
    found = {}
    for file in files:
        name = _served_as(file)
        if names[name] > 1:
            name = f"{digest([file.name, file.text])[:8]}-{name}"
        language = _LANGUAGES[PurePosixPath(name).suffix]
        found[file] = Download(file, f"downloads/{file_name(chapter.name)}/{name}", f"file-{name}", language)
    return found


def _served_as(file: File) -> str:
    name = file_name(file.name)
    return name if PurePosixPath(name).suffix in _LANGUAGES else f"{name}.txt"


def saved_at(steps: Sequence[Step], *, gather: bool) -> dict[str, tuple[File, ...]]:
    """The files that the reader saves at each step of one shell, by its id.

    Gathered, those of later steps join the first block, until a step changes folder or a name comes back with
    other text. An optional step keeps its own.
    """
    blocks: dict[str, tuple[File, ...]] = {}
    first, texts = "", dict[str, str]()
    for step in steps:
        if any(texts.get(file.name, file.text) != file.text for file in step.files):
            first = ""
        texts |= {file.name: file.text for file in step.files}
        if step.optional or not gather:
            blocks[step.id] = step.files
        elif step.files:
            first = first or step.id
            blocks[first] = tuple(dict.fromkeys(blocks.get(first, ()) + step.files))
        if _CHANGES_FOLDER.search(step.commands):
            first = ""
    return blocks
