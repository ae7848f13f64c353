"""docs/api.md names all that is public, with the signatures that the code has."""

import ast
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import rimline
from rimline.phantoms import FIG6
from rimline.results import Result

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
BLOCKS = "".join(re.findall(r"^```text\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
SIGNATURES = dict(re.findall(r"^([\w.]+)(\(.*\))$", BLOCKS.replace(",\n", ","), re.MULTILINE))


def named(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`]+)`+", text))))


@pytest.mark.parametrize("name", SIGNATURES)
def test_signatures(name):
    module, _, member = f"rimline.{name}".rpartition(".")
    real = inspect.signature(getattr(import_module(module), member))
    bare = [parameter.replace(annotation=parameter.empty) for parameter in real.parameters.values()]
    stated = ast.unparse(ast.parse(f"def f{SIGNATURES[name].replace('FIG6', repr(FIG6))}: ...").body[0].args)
    assert f"({stated})" == str(inspect.Signature(bare))


@pytest.mark.parametrize("module", ["rimline", "rimline.io", "rimline.plot", "rimline.phantoms"])
def test_every_name_is_there(module):
    assert set(import_module(module).__all__) - named(PAGE) == set()


@pytest.mark.parametrize("name", [name for name in rimline.__all__ if name.istitle()])
def test_every_member_is_there(name):
    kind, section = getattr(rimline, name), PAGE.split(f"### `{name}`")[1].split("\n#")[0]
    shared = {*dir(Result), *Result.__dataclass_fields__, *dir(tuple)}
    members = {member for member in (*dir(kind), *kind.__dataclass_fields__) if not member.startswith("_")}
    assert members - shared - named(section) == set()
