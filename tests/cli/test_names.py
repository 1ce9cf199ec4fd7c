"""Two types of one name in one namespace link without a word, and then share their methods."""

import re
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "src"
UNNAMED = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
TYPE = re.compile(r"^(?:struct|class|enum class) (\w+)(?: final)?(?: : .*)? \{", re.MULTILINE)


def test_each_type_is_defined_in_one_file():
    files = defaultdict(set)
    for path in SOURCE.rglob("*.[ch]pp"):
        text = UNNAMED.sub("", path.read_text())
        namespace = tuple(re.findall(r"^namespace ([\w:]+)", text, re.MULTILINE)[:1])
        for name in TYPE.findall(text):
            files[namespace, name].add(path.name)
    assert len(files) > 100
    assert {name: found for name, found in files.items() if len(found) > 1} == {}
