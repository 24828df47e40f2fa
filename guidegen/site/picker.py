"""What the picker's script needs to know beyond the plans on its page."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from guidegen.plan.model import Step
from guidegen.site.guide import Chapter, Entry, Guide
from guidegen.site.hardware import one_release_each


def elsewhere(guide: Guide, chapter: Chapter) -> Iterator[tuple[list[tuple[str, str]], Entry]]:
    """For each model and hardware that this recipe has no plan for, the like plans of other recipes."""

    def family(entry: Entry) -> str:
        model = entry.plan.selection["model"]
        return next((pattern for pattern in guide.site.families if fnmatchcase(model, pattern)), model)

    def full_size(entries: Sequence[Entry]) -> list[Entry]:
        return [e for e in entries if e.target and "model" in e.plan.selection and not e.plan.stand_in]

    own = full_size(chapter.for_readers)
    have = {(entry.plan.selection["model"], entry.target) for entry in own}
    others = full_size(
        [entry for each in guide.chapters if each is not chapter for entry in each.for_readers]
    )
    for model, kin in {entry.plan.selection["model"]: family(entry) for entry in own}.items():
        for other in one_release_each([e for e in others if family(e) == kin]):
            if (model, other.target) not in have:
                yield [("model", model), ("target", str(other.target))], other


def searchable(entries: Sequence[Entry]) -> list[Step]:
    """Each step once, however many plans have it: a search result leads to it in the reader's own plan."""
    steps: dict[str, Step] = {}
    for step in (step for entry in entries for step in entry.plan.steps):
        steps.setdefault(step.id, step)
    return list(steps.values())
