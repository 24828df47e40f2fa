"""Released names of what is now in `guidegen.plan.bash`."""

from guidegen.plan.bash import descendants, parse, text

__all__ = ["descendants", "parse", "text"]
