"""Have bash itself parse commands, running none."""

import re
import subprocess
from collections.abc import Iterable

from guidegen.bash.names import is_plain

# `set -n` makes the subshell read the rest without running it. A step may turn on extglob for later ones.
_PARSER = r"""
shopt -s extglob
while IFS= read -rd '' text; do (eval $'set -n\n'"$text") </dev/null 2>&1; printf '\0'; done
"""


def complaints(texts: Iterable[str]) -> dict[str, str]:
    """What bash says of each text that it can't parse."""
    asked = [text for text in dict.fromkeys(texts) if not is_plain(text)]
    if not asked:
        return {}
    parsed = subprocess.run(
        ["bash", "--noprofile", "--norc", "-p", "-c", _PARSER],
        input="".join(text.replace("\0", "") + "\0" for text in asked),
        capture_output=True,
        check=True,
        encoding="utf-8",
        errors="replace",
    )
    found = {}
    for text, said in zip(asked, parsed.stdout.split("\0"), strict=False):
        if said.strip():
            found[text] = re.sub(r"^.*?line \d+: | at line \d+", "", said.strip().splitlines()[0])
    return found
