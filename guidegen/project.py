"""Where a project keeps its recipes, evidence and pages."""

from dataclasses import dataclass
from pathlib import Path

from guidegen.errors import BadInput, near_miss

YAML_SUFFIXES = (".yaml", ".yml")
GUIDE_SUFFIXES = (".md", ".markdown")


def shipped_recipes() -> Path:
    """The recipes that come with guidegen: inside the wheel, or beside the package in a checkout."""
    package = Path(__file__).parent
    return package / "shipped" if (package / "shipped").is_dir() else package.parent / "recipes"


def yaml_file(stem: Path) -> Path | None:
    """`stem.yaml` or `stem.yml`, whichever exists."""
    return next((p for s in YAML_SUFFIXES if (p := stem.with_name(stem.name + s)).is_file()), None)


def recipe_name(path: Path) -> str:
    return path.absolute().parent.name if path.stem == "recipe" else path.stem


def repository_of(path: Path) -> Path:
    """The top of the git repository that holds a file, or else of the project, or else its own folder."""
    folders = path.resolve().parents
    tops = (folder for folder in folders if (folder / ".git").exists())
    near = (
        f for f in folders[:3] if any((f / n).exists() for n in ("pyproject.toml", "mkdocs.yml", "recipes"))
    )
    return next(tops, None) or next(near, folders[0])


def recipes_in(folder: Path) -> dict[str, Path]:
    """Each `NAME.yaml` and `NAME/recipe.yaml` in a folder, by name."""
    found: dict[str, Path] = {}
    for entry in sorted(folder.iterdir()):
        path = yaml_file(entry / "recipe") if entry.is_dir() else entry
        if not path or path.suffix not in YAML_SUFFIXES or entry.name.startswith("."):
            continue
        if (other := found.setdefault(recipe_name(path), path)) != path:
            raise BadInput(f"{other} and {path} are both the recipe '{recipe_name(path)}'; rename one")
    return found


@dataclass(frozen=True)
class Project:
    root: Path
    recipes: Path

    @classmethod
    def find(cls, start: Path | None = None) -> "Project":
        """The folder with `recipes/`, or the site that `start` lies in; else the shipped recipes."""
        start = (start or Path.cwd()).absolute()
        for folder in (start, *start.parents):
            is_ours = (
                folder == start
                or (folder / "mkdocs.yml").is_file()
                or start.is_relative_to(folder / "recipes")
            )
            if is_ours and (folder / "recipes").is_dir():
                return cls(folder, folder / "recipes")
        return cls(start, shipped_recipes())

    @property
    def shared(self) -> Path:
        return self.recipes / "shared"

    @property
    def evidence(self) -> Path:
        return self.root / "evidence"

    @property
    def docs(self) -> Path:
        return self.root / "docs"

    @property
    def work(self) -> Path:
        return self.root / ".guidegen"

    def recipe_path(self, name_or_path: str) -> Path:
        """The file that a RECIPE argument means."""
        path = Path(name_or_path)
        if path.suffix in YAML_SUFFIXES or "/" in name_or_path:
            if found := path if path.is_file() else path.is_dir() and yaml_file(path / "recipe"):
                return found
            raise BadInput(f"{name_or_path}: no such recipe file")
        known = recipes_in(shipped_recipes()) | recipes_in(self.recipes)
        if found := known.get(name_or_path) or yaml_file(path / "recipe") or yaml_file(path):
            return found
        hint = near_miss(name_or_path, known) or f"; there are: {', '.join(known)}"
        raise BadInput(f"no recipe is named '{name_or_path}'{hint}")
