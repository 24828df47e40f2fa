"""A Markdown guide is a page already. The site gives it a record, and a picture of its status to show."""

import os
from dataclasses import dataclass
from pathlib import Path

from guidegen import markup
from guidegen.site.layout import Layout
from guidegen.site.view import PlanView


@dataclass(frozen=True)
class HandWritten:
    view: PlanView
    path: Path
    layout: Layout

    @property
    def page(self) -> str:
        """The way to it from the generated pages' folder. Empty if it is no page of this site."""
        inside = self.path.resolve().is_relative_to(self.layout.docs.resolve())
        return os.path.relpath(self.path.resolve(), self.layout.folder.resolve()) if inside else ""

    @property
    def picture(self) -> str:
        return self.view.record_page.removesuffix(".md") + ".svg"

    @property
    def words(self) -> str:
        """Its status and, unless that has lapsed, the date of the run."""
        record = self.view.run.current
        return f"{self.view.badge.label}, {record.as_of:%Y-%m-%d}" if record else self.view.badge.label

    @property
    def line(self) -> str:
        """Markdown for the guide itself. It never changes, while the picture follows each render."""
        record = self.view.record_page
        site = str(self.layout.settings.get("site_url") or "").rstrip("/")
        if site and not self.page:
            folder = f"{site}/{self.layout.prefix}"
            directories = self.layout.settings.get("use_directory_urls", True)
            record = record.removesuffix(".md") + ("/" if directories else ".html")
        else:
            folder = os.path.relpath(self.layout.folder.resolve(), self.path.resolve().parent) + "/"
        picture, record = (markup.address(folder + name) for name in (self.picture, record))
        return f"[![The status of this guide]({picture})]({record})"
