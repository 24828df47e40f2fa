"""Where the guide goes, as the owner of a site or its guest: navigation, assets and settings."""

import html
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from importlib import resources
from pathlib import Path
from typing import Any

import yaml

from guidegen.errors import BadInput, Fault, Place
from guidegen.project import Project
from guidegen.site.output import MARK
from guidegen.site.settings import load_site

SETTINGS = "docs/.mkdocs.yml"
"""From the project's root. MkDocs leaves a file whose name starts with a dot out of the site."""

Titles = Mapping[str, str]
"""The titles of pages, by their paths under `docs/`."""


def title_text(title: str) -> str:
    """The theme puts a title into the page as it is. This one can also stand between YAML's double quotes."""
    printable = "".join(filter(str.isprintable, " ".join(title.split())))
    return html.escape(printable, quote=False).replace('"', "&quot;").replace("\\", "&#92;")


def _items(titles: Titles) -> list[Any]:
    return [{title_text(title): path} for path, title in titles.items()]


def navigation(
    top: Titles, groups: Mapping[str, Titles], sections: Mapping[str, Sequence[str]], loose: Sequence[str]
) -> str:
    """`loose` are the pages that name themselves, to be shared out among the project's `sections`."""
    nav = _items(top) + [{name: _items(titles)} for name, titles in groups.items() if titles]
    left = sorted(loose)
    for name, patterns in [*sections.items(), ("More", ["*"])]:
        taken = list(
            dict.fromkeys(page for pattern in patterns for page in left if fnmatchcase(page, pattern))
        )
        left = [page for page in left if page not in taken]
        if taken:
            nav.append({title_text(name): taken})
    return yaml.safe_dump({"nav": nav}, allow_unicode=True, width=1000)


STATIC = resources.files("guidegen.site") / "static"
SETTINGS_NAME = Path(SETTINGS).name

_CONFIGS = ("mkdocs.yml", "mkdocs.yaml", "zensical.toml")
_STARTER = f"""\
# guidegen writes the theme's settings and the navigation into the inherited file. Keys here override them.
INHERIT: {SETTINGS}
site_name: Guide
"""
# Each extension, and the Markdown that calls for it. A host is asked for no more than its pages use.
_EXTENSIONS = {
    "attr_list": rb"",
    "md_in_html": rb"",
    "admonition": rb"(?m)^[ >]*!!! ",
    "pymdownx.details": rb"(?m)^[ >]*\?\?\?\+? ",
    "pymdownx.superfences": rb'(?m)^[ >]+```|^```+\S+ .*(title|linenums)="',
    "pymdownx.tabbed": rb'(?m)^[ >]*===[!+]* "',
    "pymdownx.tasklist": rb"(?m)^[ >]*- +\[[ x]\] ",
}
_BUNDLES = {
    "extra": ("attr_list", "md_in_html"),
    "pymdownx.extra": ("attr_list", "md_in_html", "pymdownx.superfences"),
}


@dataclass(frozen=True)
class Layout:
    root: Path
    config: Path | None = None
    """The site's own settings file, if it has one yet."""
    settings: Mapping[str, Any] = field(default_factory=lambda: _read(Path(SETTINGS))[0])
    """What that file says, with all that it inherits."""
    owns_config: bool = True
    prefix: str = ""
    """Empty for an owner; for a guest, its folder under `docs_dir` and a slash."""

    @property
    def docs(self) -> Path:
        return self.root / str(self.settings.get("docs_dir") or "docs")

    @property
    def folder(self) -> Path:
        """guidegen writes nowhere else."""
        return self.docs / self.prefix

    @property
    def material(self) -> bool:
        theme = self.settings.get("theme")
        name = theme.get("name") if isinstance(theme, dict) else theme
        return name == "material" or bool(self.config and self.config.suffix == ".toml")

    def start(self) -> Path | None:
        """Give a project that has no site its `mkdocs.yml`."""
        if self.config:
            return None
        (path := self.root / _CONFIGS[0]).write_text(_STARTER, encoding="utf-8")
        return path

    def lacking(self, files: Mapping[str, bytes]) -> dict[str, list[Any]]:
        """What to add to each of the site's lists, for these generated files to look right."""
        pages = b"\n".join(data for name, data in files.items() if name.endswith(".md"))
        have = {name.removeprefix("markdown.extensions.") for name in self._names("markdown_extensions")}
        have.update(*(names for bundle, names in _BUNDLES.items() if bundle in have))
        scripts = ["guide.js", *(["failures.js"] if "troubleshooting.md" in files else [])]
        wanted: dict[str, list[Any]] = {
            "markdown_extensions": [
                {name: {"alternate_style": True}} if name == "pymdownx.tabbed" else name
                for name, sign in _EXTENSIONS.items()
                if name not in have and re.search(sign, pages)
            ]
        }
        for key, names in (("extra_css", ["guide.css"]), ("extra_javascript", scripts)):
            paths = (f"{self.prefix}assets/{name}" for name in names)
            wanted[key] = [path for path in paths if path not in map(os.path.normpath, self._names(key))]
        return {key: items for key, items in wanted.items() if items}

    def advice(self, files: Mapping[str, bytes] | None = None) -> str:
        """The settings that the pages need and the site lacks, in words for its maintainer; or nothing."""
        if not self.config or not (lacking := self.lacking(files or {})):
            return ""
        text = (
            f"The pages need these settings. In {self.config.name}, add each item to its list:\n\n"
            + re.sub(r"(?m)^(?=[- ])", "  ", yaml.safe_dump(lacking, sort_keys=False))
        )
        if not self.owns_config:
            text += (
                f"\nIf the site has a `nav`, add `- Guides: {self.prefix}index.md`, which leads to the rest."
                f"\nTo keep the records out of the navigation, add `not_in_nav: /{self.prefix}records/`.\n"
            )
        return text

    def _names(self, key: str) -> list[str]:
        """MkDocs takes a list of names, of mappings from a name or with a `path`, or one mapping."""
        listed = self.settings.get(key)
        items = [listed] if isinstance(listed, dict) else listed if isinstance(listed, list) else []
        return [str(name) for item in items for name in _named(item)]


def _named(item: Any) -> Iterable[Any]:
    if not isinstance(item, dict):
        return [item]
    if "path" in item:
        return [item["path"]]
    # In TOML, `pymdownx.details` is a table within a table.
    return [*item, *(f"pymdownx.{name}" for name in item.get("pymdownx") or ())]


class _Loader(yaml.SafeLoader):
    """A site's settings may name Python objects. None is of use here, so none is imported."""


def _tagged(loader: _Loader, tag: str, node: yaml.Node) -> Any:
    """`!ENV [NAME, default]` gives its default, since rendering does not read the host."""
    listed = loader.construct_sequence(node) if tag == "!ENV" and isinstance(node, yaml.SequenceNode) else []
    return listed[-1] if len(listed) > 1 else None


_Loader.add_multi_constructor("", _tagged)


def _read(path: Path, seen: tuple[Path, ...] = ()) -> tuple[dict[str, Any], Path | None]:
    """The settings, and where they expect guidegen's own, if they inherit those."""
    if path.name == SETTINGS_NAME:
        return yaml.safe_load((STATIC / "settings.yml").read_bytes()), path
    try:
        with path.open("rb") as stream:
            own = (
                tomllib.load(stream).get("project") if path.suffix == ".toml" else yaml.load(stream, _Loader)
            )
    except (OSError, yaml.YAMLError, tomllib.TOMLDecodeError) as error:
        raise BadInput(Fault(f"the site's settings can't be read: {error}", Place(str(path)))) from None
    if not isinstance(own := own or {}, dict) or path in seen:
        raise BadInput(Fault("the site's settings are no mapping, or inherit themselves", Place(str(path))))
    if not own.get("INHERIT"):
        return own, None
    inherited, ours = _read(Path(os.path.normpath(path.parent / str(own["INHERIT"]))), (*seen, path))
    for key, value in own.items():
        both = isinstance(value, dict) and isinstance(inherited.get(key), dict)
        inherited[key] = inherited[key] | value if both else value
    return inherited, ours


def find_layout(project: Project) -> Layout:
    """guidegen owns a site that it starts, or that inherits its settings. In any other it is a guest."""
    root = project.root
    config = next((root / name for name in _CONFIGS if (root / name).is_file()), None)
    settings, ours = _read(config or root / SETTINGS)
    owner = Layout(root, config, settings)
    if ours and ours.parent.resolve() != owner.docs.resolve():
        expected = os.path.relpath(owner.docs / SETTINGS_NAME, root)
        message = f"with this docs_dir, write `INHERIT: {expected}`; or remove it, to keep your theme"
        raise BadInput(Fault(message, Place(str(config))))
    return owner if ours else Layout(root, config, settings, False, load_site(project.shared).folder + "/")


def _joined(*names: str) -> str:
    return "\n".join([f"/* {MARK}. */", *((STATIC / name).read_text(encoding="utf-8") for name in names)])


def assets(layout: Layout) -> Iterator[tuple[str, bytes]]:
    styles = _joined("guide.css", "failures.css", *(["theme.css"] if layout.owns_config else []))
    if not layout.material:  # other themes have no such class, and a rem of 16 pixels where Material's has 20
        styles = re.sub(r"[\d.]+(?=rem\b)", lambda size: f"{float(size[0]) * 1.25:g}", styles)
        styles = styles.replace(".md-typeset ", "html body ")
    yield "assets/guide.css", styles.encode()
    yield "assets/guide.js", _joined("guide.js", "picker.js").encode()
