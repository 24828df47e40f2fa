import pytest

from guidegen.findings.notices import MOST, deprecations

PYTHON = "/v/lib/a.py:{}: FutureWarning: `f` is deprecated, use `g`.\n  warnings.warn('`f` is deprecated')\n"
FLAG = "warning: --iree-hip-target is deprecated; use --iree-rocm-target instead"


def test_each_warning_is_given_once_without_its_path_and_a_programs_own_first():
    output = PYTHON.format(1) + PYTHON.format(2) + f"\x1b[33m{FLAG}\x1b[0m\r\nDone\n"
    assert deprecations(output) == (FLAG, "FutureWarning: `f` is deprecated, use `g`.")


@pytest.mark.parametrize(
    "line",
    [
        "Collecting Deprecated>=1.2",
        "Successfully installed deprecated-1.2 deprecation-2.1",
        "warning: /src/deprecated/a.c is empty",
        "+ echo 'x is deprecated'",
        "all is well",
    ],
)
def test_the_word_alone_is_no_warning(line):
    assert deprecations(line) == ()


def test_a_flood_is_cut_short():
    assert len(deprecations("".join(f"DEPRECATION: p{n} is old\n" for n in range(99)))) == MOST
