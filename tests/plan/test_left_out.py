"""`rehearse.gpu_memory_left_out`: what to add to a peak that was measured at cut depth."""


def plan_that_leaves_out(lab, size):
    lab.recipe(
        {"run": "true", "rehearse": {"run": ":", "gpu_memory_left_out": "{{ size }}"}}, vars={"size": size}
    )
    return lab.plans()[0]


def test_it_is_read_as_a_size_and_makes_no_record_lapse(lab):
    small, large = plan_that_leaves_out(lab, "0GB"), plan_that_leaves_out(lab, "1.5GB")
    assert (small.gpu_memory_left_out, large.gpu_memory_left_out) == (0, 1_500_000_000)
    assert large.rehearsal.gpu_memory_left_out == 1_500_000_000
    assert small.rehearsal.fingerprint == large.rehearsal.fingerprint


def test_what_is_no_size_is_refused(lab):
    lab.recipe({"run": "true", "rehearse": {"run": ":", "gpu_memory_left_out": "a lot"}})
    assert "'a lot' is not a size" in lab.cli("check").stderr
