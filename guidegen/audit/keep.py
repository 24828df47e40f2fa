"""Keep one audit for each plan, so that a rerun piles nothing up."""

from collections.abc import Sequence
from pathlib import Path

from guidegen.evidence.audits import FOLDER, Audit
from guidegen.evidence.store import save


def _repeats(audit: Audit, old: Audit) -> bool:
    """The same result on a later day is news, since a checklist lets an audit grow old."""
    is_same_day = old.finished.date() == audit.finished.date()
    return is_same_day and old.model_copy(update={"id": audit.id, "finished": audit.finished}) == audit


def keep(audit: Audit, stored: Sequence[Audit], evidence: Path) -> Audit:
    """Store `audit` in place of the older ones of its plan, and give the one that stands.

    The audit of a candidate leaves the release's alone, and one that was skipped replaces none that was made.
    """
    folder = evidence / FOLDER
    older = [old for old in stored if (old.recipe, old.selection) == (audit.recipe, audit.selection)]
    same = [old for old in older if old.fingerprint == audit.fingerprint]
    alike = [old for old in same if _repeats(audit, old)]
    standing = alike[-1] if alike else audit
    if not alike:
        save(audit, folder)
    for old in older:
        superseded = old in same or not (audit.candidate or old.candidate)
        if old is not standing and superseded and (old.skipped or not audit.skipped):
            (folder / f"{old.id}.json").unlink(missing_ok=True)
    return standing
