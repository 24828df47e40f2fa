"""Released names; they live in `guidegen.markup`."""

from guidegen.markup import address, block, line, preformatted, span, text

__all__ = ["address", "block", "line", "preformatted", "span", "text"]
