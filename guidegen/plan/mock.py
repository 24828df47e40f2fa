"""Give a plan the mock of its GPU, if one of its values offers one."""

from dataclasses import replace

from guidegen.errors import BadInput, near_miss
from guidegen.plan.model import File, Mock, Plan
from guidegen.plan.steps import read_file
from guidegen.recipe.load import LoadedRecipe


class Mocks:
    """Those of one recipe. Each one's files are read once, however many plans have it."""

    def __init__(self, loaded: LoadedRecipe) -> None:
        self._loaded = loaded
        self._files: dict[str, tuple[File, ...]] = {}

    def added_to(self, plan: Plan) -> Plan:
        """A plan in which no step needs a GPU has no use for one."""
        for option, value in plan.values.items():
            if value.mock and plan.needs.gpu_count:
                return replace(plan, mock=self._mock(value.mock, plan, option))
        return plan

    def _mock(self, name: str, plan: Plan, option: str) -> Mock:
        written, origin = self._loaded.mocks[name]
        gpu = plan.needs.gpu or ""
        if gpu not in written.cards:
            asker = self._loaded.value_origins[option, plan.selection[option]].at("mock")
            lack = (
                f"has no card '{gpu}'{near_miss(gpu, written.cards)}"
                if gpu
                else "needs 'needs.gpu' to be set"
            )
            raise BadInput(asker.fault(f"the mock '{name}' {lack}"))
        if name not in self._files:
            self._files[name] = tuple(
                read_file(file, origin.at("files", index), self._loaded.root)
                for index, file in enumerate(written.files)
            )
        card = written.cards[gpu]
        return Mock(self._files[name], written.commands, written.build, written.enter, card)
