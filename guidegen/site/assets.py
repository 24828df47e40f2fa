"""The styles and scripts that the pages load."""

import re
from collections.abc import Iterator

from guidegen.site.layout import STATIC, Layout
from guidegen.site.output import MARK


def _joined(*names: str) -> str:
    return "\n".join([f"/* {MARK}. */", *((STATIC / name).read_text(encoding="utf-8") for name in names)])


def assets(layout: Layout) -> Iterator[tuple[str, bytes]]:
    styles = _joined("guide.css", "failures.css", *(["theme.css"] if layout.owns_config else []))
    if not layout.material:  # other themes have no such class, and a rem of 16 pixels where Material's has 20
        styles = re.sub(r"[\d.]+(?=rem\b)", lambda size: f"{float(size[0]) * 1.25:g}", styles)
        styles = styles.replace(".md-typeset ", "html body ")
    yield "assets/guide.css", styles.encode()
    yield "assets/guide.js", _joined("guide.js", "picker.js").encode()
