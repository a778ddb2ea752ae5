"""Runs each example of docs/python.md as a program, or as a test if it defines one."""

import re
from pathlib import Path

import pytest
from support import run_python

import holdfast

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"^```python\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("number", range(len(EXAMPLES)))
def test_example(number, tmp_path, monkeypatch):
    code = EXAMPLES[number]
    if "def test_" in code:
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        path = tmp_path / "test_example.py"
        path.write_text(code)
        arguments = ["-p", "holdfast._pytest_plugin", str(path)]
        code = f"import pytest; raise SystemExit(pytest.main({arguments!r}))"
    assert run_python(code, "-Werror").stderr == ""


def test_the_page_has_examples_and_every_public_name():
    assert len(EXAMPLES) >= 5
    public = [name for name in vars(holdfast) if name[0].isalpha()]
    assert sorted(public) == sorted(holdfast.__all__)
    assert [name for name in public if not re.search(rf"`{name}\b", PAGE)] == []
