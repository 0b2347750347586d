"""docs/tutorial.md, with its own commands and edits."""

import re

from doc_examples import Reader
from harness import COMMAND, ROOT


def test_following_the_findings_makes_each_kernel_faster(tmp_path):
    reader = Reader(COMMAND, tmp_path)
    reader.follow(ROOT / "docs/tutorial.md")
    assert [run.returncode for run in reader.runs if run.returncode] == []
    reports = [run.stdout for run in reader.runs if run.stdout.startswith("PASS")]
    assert [re.findall(r"^  1\. (.*) at ", report, re.M) for report in reports] == [
        ["Uncoalesced stores"],
        ["Shared-memory bank conflicts"],
        [],
        ["Uncoalesced loads"],
        ["Data read again and again"],
    ]
    cycles = [int(re.search(r"([\d,]+) cycles\)", text)[1].replace(",", "")) for text in reports]
    naive, tiled, padded, uncoalesced, coalesced = cycles
    assert naive > 2 * tiled > 2 * padded
    assert uncoalesced > 2 * coalesced
