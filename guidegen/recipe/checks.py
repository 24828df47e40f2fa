"""The schema of what a step asks of its host, its server and its output."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from guidegen.recipe.fields import Many, Scalar, Size, Strict, Variable

METERED = ("cpu_seconds", "peak_memory", "output_bytes")
"""What is measured of every step, in seconds and bytes. Lower is better."""


class Needs(Strict):
    """What the host must have. A step whose needs are not met is skipped, and so is all that follows."""

    gpu: str | None = None
    """A GPU architecture, such as `gfx942`. `sm_80` is met by any NVIDIA GPU from sm_80 on."""
    gpus: NonNegativeInt = 0
    """How many GPUs. One, if only `gpu` or `gpu_memory` is given."""
    gpu_memory: Size = 0
    """Memory of each GPU."""
    memory: Size = 0
    """Memory of the host."""
    disk: Size = 0
    """Free space in the work folder."""
    download: Size = 0
    """How much the step downloads. Past `--max-download` it is skipped."""
    env: Many[Variable] = ()
    """Variables that must be set and not empty."""
    commands: Many[str] = ()
    """Programs that must be on the live shell's `PATH`."""

    @property
    def gpu_count(self) -> int:
        return self.gpus or int(bool(self.gpu or self.gpu_memory))

    def __or__(self, other: "Needs") -> "Needs":
        """What meets both."""
        amounts = ("gpus", "gpu_memory", "memory", "disk", "download")
        return Needs(
            gpu=other.gpu or self.gpu,
            env=tuple(dict.fromkeys(self.env + other.env)),
            commands=tuple(dict.fromkeys(self.commands + other.commands)),
            **{name: max(getattr(self, name), getattr(other, name)) for name in amounts},
        )


class Ready(Strict):
    """How to tell that a server has started. Give one of `http`, `port` and `log`."""

    http: str | None = None
    """An address that answers with success. Shell variables are expanded."""
    port: Scalar | None = None
    """A port on 127.0.0.1 that accepts connections. Shell variables are expanded."""
    log: str | None = None
    """A regular expression that a line of the server's output matches."""
    give_up: str | None = None
    """Text that ends the wait as a failure, for a server that stays alive after it has failed to start."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(map(bool, (self.http, self.port, self.log))) != 1:
            raise ValueError("give exactly one of 'http', 'port' and 'log'")
        return self


class Measure(Strict):
    """A figure in a step's output. The last match counts."""

    matches: str
    """A Python regular expression with one number: its only group, or else the one number in the match."""
    unit: Scalar = ""
    """Such as `s` or `tokens/s`."""
    better: Literal["lower", "higher"]
    """Which way is an improvement."""


class TextChecks(Strict):
    contains: Many[Scalar] = ()
    """Text that must appear."""
    not_contains: Many[Scalar] = ()
    """Text that must not appear."""
    matches: Many[str] = ()
    """A Python regular expression to find. `.` crosses lines; `^` and `$` match at each line."""
    not_degenerate: bool = False
    """The text must not be empty, unprintable, or a few words or letters over and over."""


class JsonValue(TextChecks):
    """A value in output that is JSON. It must exist; the other keys apply to it."""

    path: Scalar
    """Keys and indexes, such as `responses[0].text`."""
    equals: Scalar | None = None
    """The whole value. One that is not a string is written as JSON."""


class Image(Strict):
    """A file that decodes as an image and is not one flat colour."""

    file: str
    """Relative to the plan's folder."""
    width: PositiveInt | None = None
    """In pixels."""
    height: PositiveInt | None = None
    """In pixels."""
    may_be_flat: bool = False
    """One flat colour will do, as from blank weights or a mock GPU."""


class Expect(TextChecks):
    """Checks on the output of the step, standard error included. All must hold."""

    json_values: Many[JsonValue] = Field((), alias="json")
    """Values in the output, read as JSON."""
    image: Many[Image] = ()
    """Images that the step wrote."""

    model_config = ConfigDict(populate_by_name=True)

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not any(value for _, value in self):
            raise ValueError("'expect' checks nothing")
        return self
