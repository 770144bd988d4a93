"""The catalogue and the code agree on every code and on the values that each takes."""

import ast
import re
from pathlib import Path
from string import Formatter

import labelthrift
from labelthrift.findings import CATALOGUE, Finding, finding

SOURCE = Path(labelthrift.__file__).parent
USERS = [path for path in SOURCE.rglob("*.py") if "labelthrift.findings" in path.read_text()]
NODES = [node for path in USERS for node in ast.walk(ast.parse(path.read_bytes()))]


def values_of(code):
    fields = (
        field for text in CATALOGUE[code].values() for _, field, *_ in Formatter().parse(text)
    )
    return {field.partition(".")[0] for field in fields if field}


def codes_in(argument):
    if isinstance(argument, ast.IfExp):
        return codes_in(argument.body) + codes_in(argument.orelse)
    return [argument.value] if isinstance(argument, ast.Constant) else []


def test_each_call_names_an_entry_and_gives_all_its_values():
    calls = [
        node
        for node in NODES
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("say", "finding")
    ]
    assert len(calls) > 100
    for call in calls:
        given = {keyword.arg for keyword in call.keywords}
        for code in codes_in(call.args[0]):
            assert None in given or values_of(code) <= given, code


def test_each_entry_is_used():
    texts = {node.value for node in NODES if isinstance(node, ast.Constant)}
    for page in SOURCE.rglob("*.html"):
        texts.update(re.findall(r'say\("([^"]+)"', page.read_text()))
    # Some codes end in a value, as f"saving-{verdict}" does.
    families = tuple(text for text in texts if re.fullmatch("[a-z-]+-", str(text)))
    assert [code for code in CATALOGUE if code not in texts and not code.startswith(families)] == []


def test_whatever_asks_for_action_has_a_button_that_leads_somewhere():
    pages = {page.stem for page in SOURCE.rglob("*.html")}
    for code, entry in CATALOGUE.items():
        found = Finding(code, **entry)
        if found.level in ("concern", "warning") or found.action not in ("", "wait", "go-on"):
            assert found.button, code
        if found.button and not (found.redo or found.link.startswith("{")):
            assert re.search("[a-z]+", found.link)[0] in pages, code


def test_nothing_for_a_client_names_a_person_or_a_flag():
    for code, entry in CATALOGUE.items():
        if entry.get("audience") == "client":
            assert "person" not in entry, code
            assert not re.search("--[a-z]|`labelthrift", entry["text"]), code


def test_a_users_braces_stay_text():
    assert "{new.__class__}" in finding("renamed", old="{new.__class__}", new="b").text
