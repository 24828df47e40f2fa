"""Fill a page's template. What it prints is escaped for Markdown and HTML, unless it is Markup."""

import json
import posixpath
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from guidegen import markup
from guidegen.plan.model import Step
from guidegen.recipe.fields import STAGES, format_duration, format_size
from guidegen.recipe.session import read_session
from guidegen.site import entry, figures, hardware, layout, releases, tables, verdicts, wording
from guidegen.site.guide import Guide, Saves
from guidegen.site.layout import Layout
from guidegen.site.output import MARK
from guidegen.site.prose import prose, summary
from guidegen.site.releases import by_version

_EXCERPT_LINES = 8


def _server_lines(step: Step) -> range | None:
    """Where the server's own command stands among those that start it and wait for it."""
    if step.kind != "serve" or (start := step.commands.find(f"\n{step.source}\n")) < 0:
        return None
    first = step.commands[:start].count("\n") + 2
    return range(first, first + step.source.count("\n") + 1)


def _last_lines(excerpt: str) -> str:
    return "\n".join([line.rstrip() for line in excerpt.split("\n") if line.strip()][-_EXCERPT_LINES:])


def _linking(write: Callable[..., Markup]) -> Callable[..., Markup]:
    @pass_context
    def linked(context: Context, *arguments: Any, **keys: Any) -> Markup:
        return write(*arguments, relink=context["relink"], **keys)

    return linked


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("guidegen.site"),
        autoescape=True,
        finalize=markup.text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(
        text=markup.text,
        title_text=lambda title: Markup(layout.title_text(title)),
        line=markup.line,
        span=markup.span,
        block=markup.block,
        preformatted=markup.preformatted,
        address=markup.address,
        json=json.dumps,
        prose=_linking(prose),
        summary=_linking(summary),
        duration=format_duration,
        size=format_size,
        date="{:%Y-%m-%d}".format,
        shell=shlex.join,
        last_lines=_last_lines,
        server_lines=_server_lines,
        typed=lambda session: "\n".join(typed.text for typed in read_session(session)),
        for_readers=wording.for_readers,
        stopped_at=entry.stopped_at,
    )
    environment.globals.update(mark=Markup(MARK), stages=STAGES, releases_of=releases, by_version=by_version)
    environment.globals.update(
        figures=figures,
        hardware=hardware,
        picking=hardware,
        tables=tables,
        verdicts=verdicts,
        wording=wording,
    )
    return environment


@dataclass(frozen=True)
class Writer:
    guide: Guide
    layout: Layout

    def page(self, path: str, template: str, **names: Any) -> tuple[str, bytes]:
        relink = str if self.layout.owns_config else self._to_host(posixpath.dirname(path))
        names |= {"root": Markup("../" * path.count("/")), "relink": relink, "saves": Saves()}
        page = _templates().get_template(f"{template}.md.jinja")
        text = page.render(guide=self.guide, guest=not self.layout.owns_config, **names)
        return path, (text.rstrip("\n") + "\n").encode()

    def _to_host(self, start: str) -> Callable[[str], str]:
        """An author's link finds the host's own files as it would if the guide had no folder to itself."""

        def relink(url: str) -> str:
            target = posixpath.normpath(posixpath.join(start, unquote(urlsplit(url).path)))
            up = "../" * len(PurePosixPath(self.layout.prefix, start).parts)
            hosts = (self.layout.docs / target).is_file()
            return up + posixpath.normpath(posixpath.join(start, url)) if hosts else url

        return relink
