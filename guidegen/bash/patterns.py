"""Regular expressions that are compiled at their first use."""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, text: str, flags: int) -> None:
        self._text, self._flags = text, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(self._text, self._flags), name)
        setattr(self, name, value)
        return value


def pattern(text: str, flags: int = 0) -> re.Pattern[str]:
    """Any one guide needs few of the patterns that read guides, and to compile all would slow each start."""
    return cast("re.Pattern[str]", _Lazy(text, flags))
