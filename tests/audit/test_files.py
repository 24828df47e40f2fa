"""Files and devices, in a project whose audit.yaml describes the tools."""

import pytest

pytestmark = pytest.mark.usefixtures("described")

EXPORT = "python -m kit.export"


def serve(arguments, **keys):
    return {"serve": f"python -m kit.serve {arguments}", "ready": {"port": 1}, **keys}


def test_files_are_followed_through_variables_folders_and_moves(audit):
    result = audit(
        "export OUT=$PWD/out\nmkdir -p $OUT\npython -m kit.sets small --into hf",
        {"run": f"cd out\n{EXPORT} --weights ../hf/small.gguf -o m.ir --shards 2", "outputs": "out"},
        "kitc $OUT/m.ir --device=hip --target=gfx942 -o m.bin\nmv m.bin out\nln -s out linked",
        serve("--program linked/m.bin --device hip --parameters out/m.rank{0,1}.ir", needs={"gpu": "gfx942"}),
    )
    assert (result["findings"], result["unchecked"]) == ([], [])
    assert (result["checked"]["devices"], result["checked"]["targets"]) == (2, 1)


def test_a_file_that_no_step_makes_is_a_finding(audit):
    result = audit(
        f"mkdir out; {EXPORT} -o m.ir --shards 2; python -m kit.sets small --into hf",
        "kitc out/m.ir -o m.bin",
        "cat m.rank2.ir",
        "cat hf/large.gguf",
        "rm m.ir; wc < m.ir",
        "cd nowhere",
    )
    assert result["found"] == [(f"s{number}", "missing-input") for number in range(3, 8)]
    assert result["messages"][0].endswith("out/m.ir, which no earlier step makes; step 's2' writes m.ir")


def test_an_output_that_the_commands_do_not_write_is_one_finding(audit):
    result = audit({"run": f"{EXPORT} -o elsewhere/m.ir", "outputs": "m.ir"}, "cat m.ir")
    assert result["found"] == [("s2", "missing-output")]


def test_an_unknown_command_may_write_its_steps_outputs_and_nothing_else(audit):
    result = audit({"run": "python -c pass", "outputs": "out"}, "cat out/a", "cat b")
    assert result["found"] == [("s4", "missing-input")]
    assert result["doubts"] == ["out/a: python -c in step 's2' may write it"]


def test_a_download_brings_only_what_it_asks_for(audit):
    result = audit(
        "python -m kit.fetch get --include config.json 'tok*' --into hf",
        "cat hf/config.json hf/tokenizer.json",
        "cat hf/model.bin",
    )
    assert result["found"] == [("s4", "missing-input")]
    assert [doubt.partition(":")[0] for doubt in result["doubts"]] == ["hf/tokenizer.json"]


def test_a_name_that_stands_for_no_file_brings_none(audit):
    assert audit("python -m kit.sets none --into hf", "cat hf/a")["found"] == [("s3", "missing-input")]


def test_files_of_the_reader_or_read_on_a_condition_are_listed(audit):
    result = audit({"run": "cat /weights/a $MODEL/b", "inputs": "/weights"}, "test -f c && cat c")
    assert (result["findings"], len(result["unchecked"])) == ([], 3)


def test_a_second_part_has_only_what_is_carried(audit):
    result = audit("touch a b", {"run": "cat a b", "carry": ["a", "c"]})
    assert [message.split(",")[0] for message in result["messages"]] == ["'carry' reads c", "cat reads b"]


def test_values_are_held_against_the_tools_own_tables(audit):
    result = audit(
        f"{EXPORT} -o a --dtype f16", f"{EXPORT} -o a --dtype f8", "python -m kit.sets huge --into x"
    )
    assert result["found"] == [("s3", "invalid-argument"), ("s4", "invalid-argument")]


def test_only_flags_that_are_declared_as_passed_on_are_let_through(audit):
    result = audit(f"{EXPORT} -o a --kitc-fast=1 --other-fast=1")
    assert result["messages"] == ["kit.export has no flag --other-fast"]
    assert result["doubts"] == ["kit.export --kitc-fast=1: it is passed on to another program"]


def test_the_compiler_is_tried_with_the_flags_but_not_the_files_or_commands(audit, lab):
    result = audit(
        "touch m.ir; kitc m.ir -o a --fast=true --hook=reboot --target gfx942",
        "kitc m.ir -o a --target=gfx1",
        "kitc m.ir -o a --quick",
    )
    assert result["found"] == [("s3", "unknown-target"), ("s4", "unknown-compiler-flag")]
    asked = ["--help", "tiny.ir --fast=true --target=gfx942", "tiny.ir --target=gfx1"]
    assert (lab.root / "compiler.log").read_text().splitlines() == asked


@pytest.mark.parametrize(
    ("compiled", "served", "message"),
    [
        ("--device=local", "--device hip", "compiles m.bin for local, but kit.serve runs it on hip"),
        ("--device=hip --target=gfx950", "--device hip", "m.bin is for gfx950, but the plan needs a gfx942"),
        ("--device=hip[{0..3}]", "--device hip --ids 0 1", "for 4 devices, but kit.serve gets 2"),
    ],
)
def test_the_compiled_device_is_the_served_one(audit, compiled, served, message):
    server = serve(f"--program m.bin {served}", needs={"gpu": "gfx942"})
    result = audit(f"touch m.ir; kitc m.ir {compiled} -o m.bin", server)
    assert result["found"] == [("s3", "device-mismatch")]
    assert message in result["messages"][0]


@pytest.mark.parametrize(("needed", "found"), [("sm_90", []), ("sm_100", [("s3", "device-mismatch")])])
def test_an_audit_fits_code_to_gpus_as_a_run_does(audit, lab, needed, found):
    described = (lab.root / "recipes/shared/audit.yaml").read_text()
    lab.write(
        "recipes/shared/audit.yaml", described.replace("    trial:", "    # trial:")
    )  # it knows only gfx
    server = serve("--program m.bin --device hip", needs={"gpu": needed})
    assert audit("touch m.ir; kitc m.ir --device=hip --target=sm_90a -o m.bin", server)["found"] == found


def test_a_wrapper_is_audited_as_the_module_that_it_wraps(audit, lab):
    described = (lab.root / "recipes/shared/audit.yaml").read_text()
    lab.write(
        "recipes/shared/audit.yaml", described + "scripts: [{names: wrap.py, wraps: '{package}.export'}]"
    )
    lab.write(
        "recipes/wrap.py", "import argparse\np = argparse.ArgumentParser()\np.add_argument('--package')"
    )

    def found(flags):
        return audit({"run": f"python wrap.py {flags}", "files": "wrap.py"}, "cat m.ir")["found"]

    assert found("--package kit -o m.ir --kernel=torch") == []
    assert found("--package=kit -o m.ir --kernel=flash") == [("s2", "invalid-argument")]
    assert found("--package=kit -o other.ir") == [("s3", "missing-input")]
    assert found("--package=kat -o m.ir") == [("s2", "missing-module")]

    lab.write("recipes/wrap.py", (lab.root / "recipes/wrap.py").read_text() + "\np.add_argument('name')")
    assert found("mine --package=kit -o m.ir") == []
    assert found("--package=kit -o m.ir") == [("s2", "invalid-argument")]

    lab.write(
        "recipes/shared/audit.yaml", described + "scripts: [{names: wrap.py, wraps: 'kit.export -o {name}'}]"
    )
    assert found("m.ir") == []
    assert found("other.ir") == [("s3", "missing-input")]


def test_a_fault_in_audit_yaml_is_placed(lab):
    lab.write("recipes/shared/audit.yaml", "format: 1\ntools:\n  - {names: x, raeds: y}\n")
    lab.recipe("true")
    ran = lab.cli("audit")
    assert ran.exit_code == 2
    assert "audit.yaml:3:16: unknown key 'raeds'; did you mean 'reads'?" in ran.stderr
