"""Released names of what is now in `guidegen.evidence.audits`."""

from guidegen.evidence.audits import FOLDER, Audit, Unchecked

__all__ = ["FOLDER", "Audit", "Unchecked"]
