"""Holds the reader and the docs' tables to docs/experiment.schema.json, which is made from the
declarations of the settings."""

import json
import re

import jsonschema
import pytest
from harness import ROOT

SCHEMA = json.loads((ROOT / "docs" / "experiment.schema.json").read_text())
BASE = {"trainable": {"command": ["true"]}, "metric": "m", "mode": "min"}
# What a key needs beside it before the reader looks at it.
COMPANIONS = {"order": {"score": "m"}, "strategy": {"bundles": [{"cpu": 1}]}}


def required_by_type(schema):
    """For a choice among objects with a `type`: the keys that each type needs."""
    return {
        variant["properties"]["type"]["const"]: variant["required"]
        for variant in schema.get("anyOf", [])
        if "const" in variant.get("properties", {}).get("type", {})
    }


def cases(schema, place, path):
    """Yields a path, settings with a "?" at that place, and the words allowed there."""
    for variant in schema.get("anyOf", []):
        if "enum" in variant:
            variant = {"enum": [*variant["enum"], *required_by_type(schema)]}
        yield from cases(variant, place, path)
    if "enum" in schema:
        yield path, place("?"), set(schema["enum"])
    if "items" in schema:
        yield from cases(schema["items"], lambda value: place([value]), f"{path}/0")
    if isinstance(schema.get("additionalProperties"), dict):
        yield from cases(
            schema["additionalProperties"], lambda value: place({"k": value}), f"{path}/k"
        )
    if schema.get("additionalProperties") is False:
        properties = schema["properties"]
        fixed = {key: part["const"] for key, part in properties.items() if "const" in part}
        path += "".join(f"[{value}]" for value in fixed.values())
        lists = {
            key: [] for key in schema.get("required", []) if properties[key].get("type") == "array"
        }
        yield f"{path}/?", place({**fixed, **lists, "?": 1}), set(properties)
        numbers = {
            key: 1
            for key in schema.get("required", [])
            if properties[key].get("type") in ("number", "integer", ["number", "string"])
        }
        for key, part in properties.items():
            companions = {k: v for k, v in COMPANIONS.get(key, {}).items() if k in properties}
            beside = {**fixed, **numbers, **companions}
            yield from cases(
                part,
                lambda value, key=key, beside=beside: place({**beside, key: value}),
                f"{path}/{key}",
            )


CASES = list(cases(SCHEMA, lambda value: {**BASE, **value}, ""))


@pytest.mark.parametrize(
    ("settings", "allowed"), [case[1:] for case in CASES], ids=[case[0] for case in CASES]
)
def test_the_schema_allows_the_words_that_the_reader_does(lab, settings, allowed):
    (lab.path / "exp.json").write_text(json.dumps(settings))
    error = lab.tunectl("check", "exp.json", expect=2).stderr
    listed = re.search(r"(?:the keys here are|expected one of): ([$\w, ]+)", error)
    assert listed, error
    assert set(listed[1].strip().split(", ")) == allowed


@pytest.mark.parametrize("key", ["scheduler", "callbacks"])
def test_a_bare_type_meets_the_schema_only_if_the_reader_takes_it(lab, key):
    choice = SCHEMA["properties"][key]
    for name in required_by_type(choice.get("items", choice)):
        value = name if key == "scheduler" else [name]
        settings = {**BASE, "stop": {"training_iteration": 9}, key: value}
        (lab.path / "exp.json").write_text(json.dumps(settings))
        valid = jsonschema.Draft202012Validator(SCHEMA).is_valid(settings)
        lab.tunectl("check", "exp.json", expect=0 if valid else 2)


@pytest.mark.parametrize(
    "path",
    sorted(ROOT.glob("examples/**/*.json")),
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_the_examples_meet_the_schema(path):
    jsonschema.validate(json.loads(re.sub(r"(?m)(^|\s)//.*", "", path.read_text())), SCHEMA)


def test_the_reference_names_every_key():
    pages = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    words = set().union(*(allowed for _, _, allowed in CASES))
    assert {
        word for word in words if not re.search(rf"[`\".]{re.escape(word)}[`\"]", pages)
    } == set()


# The page and the heading under which an object's keys are listed. For a `type`, the heading is
# its name unless HEADINGS gives another, and its keys may also stand in the page's general text.
PLACES = {
    "": ("experiment.md", "Keys"),
    "trainable": ("experiment.md", "trainable"),
    "checkpoint": ("experiment.md", "checkpoint"),
    "failure": ("experiment.md", "failure"),
    "repeats": ("winner.md", "repeats"),
    "patience": ("winner.md", "patience"),
    "progress": ("experiment.md", "progress"),
    "callbacks": ("experiment.md", "callbacks"),
    "resources": ("clusters.md", "Resources"),
    "scaling": ("data-parallel.md", "scaling"),
    "group": ("data-parallel.md", "group"),
    "upload": ("upload.md", "Uploading"),
    "cluster": ("launchers.md", "Slurm and Kubernetes"),
    "searcher": ("searchers.md", "Searchers"),
    "scheduler": ("schedulers.md", "Schedulers"),
    "loggers": ("results.md", "Services that are slow or down"),
}
HEADINGS = {**dict.fromkeys(["gp", "tpe", "nsga2"], "Searchers"), "wandb": "Weights & Biases"}


def objects_with_keys():
    """Yields a top-level key, a `type` or None, and the keys that this object takes."""
    for key, schema in [("", SCHEMA), *SCHEMA["properties"].items()]:
        value = schema.get("items", schema)
        for form in value.get("anyOf", [value]):
            keys = dict(form.get("properties", {}))
            name = keys.pop("type", {}).get("const")
            if keys:
                yield pytest.param(key, name, keys, id=name or key or "top")


def section(page, heading):
    text = (ROOT / "docs" / page).read_text()
    found = re.search(rf"(?msi)^#+ {re.escape(heading)}\n(.*?)(?=^#+ |\Z)", text)
    assert found, f"{page} has no heading {heading}"
    return found[1]


def rows_by_key(text):
    """The rows of the tables of keys or options, as cells by their columns' titles."""
    rows = {}
    for table in re.findall(r"(?m)^\| (?:Key|Option) \|.*\n(?:\|.*\n)+", text):
        titles, _, *lines = [line.strip("| ").split(" | ") for line in table.splitlines()]
        for cells in lines:
            for key in re.findall(r"`([$\w]+)`", re.split(r"[:(]", cells[0])[0]):
                rows[key] = dict(zip(titles, cells))
    return rows


@pytest.mark.parametrize(("parent", "name", "keys"), list(objects_with_keys()))
def test_the_docs_list_the_declared_keys_and_defaults(parent, name, keys):
    page, heading = PLACES[parent]
    general = section(page, heading)
    own = section(page, HEADINGS.get(name, name)) if name else general
    rows = {**rows_by_key(general), **rows_by_key(own)}
    assert set(rows) - {"type"} <= set(keys)
    for key, declared in keys.items():
        assert key in rows or (name and f"`{key}`" in general + own), f"{key} is not listed"
        if key in rows and "default" in declared:
            shown = re.split(r"[;,] (?=[a-z])", rows[key]["Default"].replace("`", ""))
            assert json.dumps(declared["default"]).strip('"') in shown, key
