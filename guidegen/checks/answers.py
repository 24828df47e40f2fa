"""What tells a model's answer from a broken one: in text, and in an image."""

import base64
import io
import re
import time
from collections.abc import Iterable
from pathlib import Path

from guidegen.checks.failure import StepFailed
from guidegen.recipe.checks import Image

_SAMPLE = 2000
_SAMPLES = 200
_STUCK_REPEATS = 32
_CLOCK_TICK = 0.02


def degeneracy(text: str) -> str | None:
    """How `text`, or a stretch of it, looks like the answer of a broken model, if it does."""
    text = text.strip()
    last = max(0, len(text) - _SAMPLE)
    starts = [*range(last, 0, -max(_SAMPLE // 2, last // _SAMPLES)), 0]
    return next(filter(None, (_flaw(text[start : start + _SAMPLE]) for start in starts)), None)


def _flaw(sample: str) -> str | None:
    if not any(character.isalnum() for character in sample):
        return "it has no letter or digit"
    if sum(c == "\ufffd" or not (c.isprintable() or c.isspace()) for c in sample) > len(sample) / 10:
        return "more than a tenth of it is unprintable"
    for loop in re.finditer(r"(.{1,60}?)\1{3,}", sample + " ", re.DOTALL):
        piece, repeats = loop[1], len(loop[0]) // len(loop[1])
        is_words = len(piece) > 1 and any(character.isalpha() for character in piece)
        if len(loop[0]) >= max(8, len(sample) / 2) or (is_words and repeats >= _STUCK_REPEATS):
            return f"it repeats {piece!r} {repeats} times"
    words = sample.split()
    if len(words) >= 12 and len(set(words)) <= min(10, len(words) / 5):
        return f"its {len(words)} words are only {len(set(words))} different ones"
    return None


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


def stamps(images: Iterable[Image], folder: Path) -> dict[str, tuple[int, int]]:
    """Take these before a step, to tell afterwards whether it wrote the images that were there already."""
    found = {image.file: stamp for image in images if (stamp := _stamp(folder / image.file))}
    if found:
        time.sleep(_CLOCK_TICK)  # files' times are coarse, and a write must give a new one
    return found


def check_image(expected: Image, folder: Path, before: tuple[int, int] | None) -> str:
    """Returns a thumbnail."""
    import PIL.Image
    import PIL.ImageStat

    def unmet(flaw: str) -> StepFailed:
        return StepFailed("expectation-failed", f"{expected.file} {flaw}")

    if before and before == _stamp(folder / expected.file):
        raise unmet("was there before this step, which did not write it")
    try:
        with PIL.Image.open(folder / expected.file) as opened:
            image = opened.convert("RGBA")
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise unmet(f"is not an image that can be read: {error}") from None
    wanted = (expected.width or image.width, expected.height or image.height)
    if image.size != wanted:
        raise unmet(f"is {image.width}x{image.height}, not {wanted[0]}x{wanted[1]}")
    if expected.may_be_flat:
        return ""
    for page in ("white", "black"):
        seen = PIL.Image.alpha_composite(PIL.Image.new("RGBA", image.size, page), image).convert("RGB")
        if max(PIL.ImageStat.Stat(seen).stddev) >= 1:  # one level of 255
            seen.thumbnail((128, 128))
            seen.save(jpeg := io.BytesIO(), "JPEG", quality=70)
            return base64.b64encode(jpeg.getvalue()).decode()
    raise unmet("is one flat colour, or transparent")
