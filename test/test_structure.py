"""The direction of imports, and the manual's agreement with the code."""

import ast
import re
import shlex
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
import typer

from hag_model.cli.main import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def source_of(module):
    path = ROOT.joinpath(*module.split("."))
    return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)


@cache
def imports_of(path):
    """Every module that a file names, at its top, inside a function, or in a string to be imported later."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.Constant) and re.fullmatch(
            r"hag_(model|ros)(\.\w+)+:?\w*", str(node.value)
        ):
            names.add(node.value.partition(":")[0])
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return names


def reachable_from(*folders):
    waiting, seen, names = (
        [path for folder in folders for path in (ROOT / folder).rglob("*.py")],
        set(),
        set(),
    )
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen.add(path)
            names |= imports_of(path)
            waiting += filter(
                None, map(source_of, imports_of(path) - {"hag_model.cli.attached"})
            )  # a child process
    return names


def test_the_model_package_never_imports_ros():
    names = reachable_from("hag_model")
    assert "torch" in names and not [name for name in names if re.match(r"rclpy|hag_ros|\w+_msgs", name)]


LAYERS = {
    "hag_model": "core media geometry models runtime perception scene selection grasping pipeline drawing "
    "datasets evaluation contact training cli",
    "hag_ros": "plumbing messages camera requests nodes demo",
}


@pytest.mark.parametrize("package", LAYERS)
def test_each_layer_imports_only_those_before_it(package):
    order = LAYERS[package].split()
    for path in set((ROOT / package).rglob("*.py")) - {ROOT / package / "__init__.py"}:
        own = order.index(path.relative_to(ROOT / package).parts[0].removesuffix(".py"))
        named = {name.split(".")[1] for name in imports_of(path) if name.startswith(f"{package}.")}
        assert named - {"msg", "srv", "action"} <= set(order[: own + 1]), path
        assert not {name.partition(".")[0] for name in imports_of(path)} & {"tools", "benchmarks"}, path


def test_serving_never_imports_training():
    names = reachable_from("hag_ros", "hag_model/pipeline", "hag_model/runtime", "hag_model/perception")
    training = r"accelerate|tensorboard|jinja2|hag_model\.(training|datasets|evaluation|contact)"
    assert "openvino" in names and not [name for name in names if re.match(training, name)]


def test_a_class_has_a_name_of_its_own():
    trees = (ast.parse(path.read_text()) for path in (ROOT / "hag_model").rglob("*.py"))
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert len(names) > 50 and not [name for name, count in names.items() if count > 1]


def test_documented_commands_have_the_options_shown():
    commands, checked = typer.main.get_command(app).commands, 0
    for page in PAGES:
        text = page.read_text().replace("\\\n", " ")
        for line in re.findall(r"(?:^|`)hag ([a-z]+[^`\n]*)", text, re.MULTILINE):
            name, *words = shlex.split(line, comments=True)
            known = {flag for option in commands[name].params for flag in option.opts + option.secondary_opts}
            assert {w.strip("[]") for w in words if w.lstrip("[").startswith("--")} <= known | {"--help"}, (
                line
            )
            checked += 1
    assert checked > 20


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_modules_named_in_the_manual_exist(page):
    text = page.read_text()
    assert all((page.parent / link).exists() for link in re.findall(r"\]\((?!http)([^)#]+)", text))
    assert all(map(source_of, re.findall(r"python -m ((?:benchmarks|hag_ros|tools)[\w.]+)", text)))
