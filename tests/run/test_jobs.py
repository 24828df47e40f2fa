"""Plans side by side. The host's memory and GPUs are described, since the tests' machine may have no GPU."""

from guidegen.host.model import Gpu
from guidegen.host.probe import probe
from guidegen.run.settings import Settings
from guidegen.run.verify import verify_plans

FOUR = {"target": {"values": {"a": {}, "b": {}, "c": {}, "d": {}}}}


def statuses(lab, **described):
    host = probe(lab.root).model_copy(update=described)
    settings = Settings(lab.work)
    runs = verify_plans(lab.plans(), host, settings, lab.root / "evidence", {"demo": lab.root}, jobs=4)
    return [run.result.status for run in runs]


def test_two_plans_never_hold_the_same_gpu(lab):
    gpus = tuple(
        Gpu(vendor="amd", product="test", architecture="gfx000", memory=1, index=f"9{i}") for i in (0, 1)
    )
    use = 'mine=$LAB/gpu$ROCR_VISIBLE_DEVICES; mkdir "$mine"; touch "$mine.used"; sleep 0.4; rmdir "$mine"'
    lab.recipe({"needs": {"gpu": "gfx000"}, "run": use}, options=FOUR)
    assert statuses(lab, gpus=gpus) == ["passed"] * 4
    assert {used.stem for used in lab.root.glob("*.used")} <= {"gpu90", "gpu91"}


def test_plans_that_do_not_fit_in_memory_together_take_turns(lab):
    use = 'mkdir "$LAB/memory"; sleep 0.2; rmdir "$LAB/memory"'
    lab.recipe({"needs": {"memory": "6GB"}, "run": use}, options=FOUR)
    assert statuses(lab, memory=10**10) == ["passed"] * 4
