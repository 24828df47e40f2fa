from guidegen.bash.parse import nodes, unawaited_jobs, words


def test_a_long_block_with_misreadings_on_every_line_is_mended_in_a_few_passes():
    block = "\n".join(f"echo $a/$b.{n} | cat | cat\nif true\nthen\n  pwd\nfi" for n in range(200))
    names = [words(node)[0] for node in nodes(block, "command")]
    assert names == ["echo", "cat", "cat", "true", "pwd"] * 200


def test_a_job_whose_id_is_not_kept_cannot_be_awaited():
    commands = "a &\nb &\nid=$!\necho $((1 & 2))\nwait $id"
    assert [job.start_point.row for job in unawaited_jobs(commands, settled=True)] == [0]
