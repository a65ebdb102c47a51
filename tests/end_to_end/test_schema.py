"""Keeps docs/experiment.schema.json true to the reader, whose refusals list what it accepts."""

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


def cases(schema, place, path, seen=()):
    """Yields a path, settings with a "?" at that place, and the words allowed there."""
    if "$ref" in schema and schema["$ref"] not in seen:
        target = SCHEMA["$defs"][schema["$ref"].split("/")[-1]]
        yield from cases(target, place, path, (*seen, schema["$ref"]))
    for variant in schema.get("anyOf", []):
        if "enum" in variant:
            variant = {"enum": [*variant["enum"], *required_by_type(schema)]}
        yield from cases(variant, place, path, seen)
    if "enum" in schema:
        yield path, place("?"), set(schema["enum"])
    if "items" in schema:
        yield from cases(schema["items"], lambda value: place([value]), f"{path}/0", seen)
    if isinstance(schema.get("additionalProperties"), dict):
        yield from cases(
            schema["additionalProperties"], lambda value: place({"k": value}), f"{path}/k", seen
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
            if properties[key].get("type") in ("number", "integer")
        }
        for key, part in properties.items():
            companions = {k: v for k, v in COMPANIONS.get(key, {}).items() if k in properties}
            beside = {**fixed, **numbers, **companions}
            yield from cases(
                part,
                lambda value, key=key, beside=beside: place({**beside, key: value}),
                f"{path}/{key}",
                seen,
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
    choice = SCHEMA["$defs"][key] if key == "scheduler" else SCHEMA["properties"][key]["items"]
    for name in required_by_type(choice):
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
