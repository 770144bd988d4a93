"""Whatever state a project is in, no two findings on one of its pages contradict each other."""

import time
from dataclasses import replace
from functools import cache
from itertools import product

import pytest
from markupsafe import Markup
from sqlalchemy import delete

from labelthrift import findings
from labelthrift.cli.status_text import status_text
from labelthrift.evaluation.audit import Audit, Drawn
from labelthrift.evaluation.promise import EVERY_TASK, Promise
from labelthrift.evaluation.records import Basis, Corpus, Estimate, Measurement, Person, Stage
from labelthrift.evaluation.statement import Part, Statement
from labelthrift.files.uploads import upload_of
from labelthrift.findings import CATALOGUE, Finding, finding, say
from labelthrift.labelstudio.layout import Layout
from labelthrift.managing.review import note_talk
from labelthrift.options import ProjectOptions
from labelthrift.people.spells import Spell
from labelthrift.reporting.status import project_status
from labelthrift.store import server
from labelthrift.store.database import JobKind
from labelthrift.store.records import Bookmark, ChangedIn, Handover, Report
from labelthrift.store.tables import StoredMeasurement
from labelthrift.web import views
from labelthrift.web.forms import in_field_names
from labelthrift.web.templates import render
from tests.support.stored_projects import LINK, SCHEMA, measured, stored_project

# For each fact: the findings that say that it holds, and those that say that it does not.
FACTS = {
    "the project is connected": (
        "ordering warm-up-tasks reading repair go-on stop talk lead hand-over wait-for-reading "
        "next-gain handover-waiting handover-checking job-failing encoder-fetching work-done",
        "disconnected take-disconnected",
    ),
    "tasks are being served in our order": (
        "ordering warm-up-tasks go-on hand-over next-gain next-little next-unknown",
        "strategy-off choose-strategy all-labelled work-done may-reopen next-nothing stop-at-end "
        "take-deleted no-texts",
    ),
    "there is something to learn": (
        "ordering warm-up-tasks quality-too-early quality-as-floor next-gain handover promise",
        "no-model-by-variety no-model quality-no-model because-no-model",
    ),
    "the project has been read": (
        "quality-no-model stop go-on stop-at-end",
        "reading quality-unread wait-for-reading",
    ),
    "the model's labels stand": (
        "handover work-done",
        "handover-waiting handover-taking-back handover-outdated promise-refuted hand-over",
    ),
    "the figures are current": ("next-gain target-range target-reached", "figures-outdated"),
    "the target is reached": (
        "target-reached because-target",
        "target-range target-not-within-pool rethink-target",
    ),
    "people should go on": ("go-on", "stop stop-at-end work-done ship-audited finish-audit"),
    "an audit stands": (
        "corpus-audited audit-passed ship-audited handover-audited",
        "corpus-estimated audit-open-lead audit-stale finish-audit",
    ),
    "the goal is met": (
        "audit-passed ship-audited",
        "audit-fell-short goal-out-of-reach audit-now because-goal-ahead",
    ),
    "a saving is known": (
        "spared-in-all spared-assumed corpus-estimated corpus-audited",
        "spared-unknown",
    ),
}

ORDERING = Report("ordering", say("ordering", strategy="coverage", tasks=200), queued=40)
WORK = {"annotators": {1: 120, 2: 80}, "names": {1: "user 1", 2: "user 2"}, "tasks": 1000}
NOTHING_TO_LEARN = replace(SCHEMA, tags=())
# Each stage is as the code that leads to it leaves the project's row.
STAGES = {
    "just connected": {"report": Report(), "bookmark": None},
    "connected again": {"report": replace(ORDERING, **WORK), "bookmark": None},
    "without tasks": {"report": Report("warming-up", say("no-texts"), unfinished=0)},
    "ordering": {"report": replace(ORDERING, **WORK)},
    "nothing to learn": {
        "report": replace(ORDERING, reason=say("no-model-by-variety"), **WORK),
        "bookmark": Bookmark(0, NOTHING_TO_LEARN),
    },
    "finished": {"report": Report("ordering", say("all-labelled"), unfinished=0, **WORK)},
    "off": {"report": replace(ORDERING, **WORK).switched_off(say("strategy-off"))},
    "disconnected": {
        "report": replace(ORDERING, **WORK).switched_off(say("disconnected")),
        "link": None,
    },
    "deleted": {"report": replace(ORDERING, **WORK), "error": "There is no such project."},
}
RISING = replace(
    measured([0.4, 0.52, 0.61, 0.67]), measured_at=1.0, annotations=200, unlabelled=800
)
STAGES_AHEAD = tuple(Stage(hours, f1, f1, 1000) for hours, f1 in enumerate((0.9, 0.94, 0.96)))
RISING = replace(RISING, corpus=Corpus(0.9, 0.85, 0.93, 21, 1, STAGES_AHEAD, 0.98, True, 2, 75, 0))
SPELL = Spell("misses", 2, time.time() - 60, time.time(), (1, 2, 3), True, (1, 2, 3))
FIGURES = {
    "none": Measurement(),
    "current": RISING,
    "outdated": replace(RISING, annotations=100),
    "somebody misses": replace(RISING, people=(Person(2, 80, 1, 1, 9, 9, spells=(SPELL,)),)),
}
DONE = Handover(Promise(0.95, 0.9, 100, 0, 500, 5), 200, Basis(0, ""), written=500)
HANDOVERS = {
    "none": None,
    "current": DONE,
    "outdated": replace(DONE, made_from=Basis(-1, "")),
    "refuted": replace(DONE, checked=60, wrong=30),
}
# A round words these, and the project's row keeps only their texts.
CODES = "reading ordering no-texts no-model-by-variety all-labelled strategy-off disconnected"
WORDED = [finding(code, strategy="coverage", tasks=200) for code in CODES.split()]
REASONS = {found.text: found for found in WORDED}
OPTIONS = [{}, {"hand_over": True, "target_f1": 0.6}, {"target_f1": 0.99, "lead": ["1"]}]
GOALS = [{"corpus_f1": goal, "hand_over": goal < 0.9} for goal in (0.8, 0.93, 0.99)]
PART = Part(1000, 100, *[Estimate(0.9, 0.86, 0.93)] * 3)
OPEN = Audit(
    5.0, "lead", (1,), 0, dict.fromkeys((1, 2), Drawn(())), 200, 800, 0, {}, 200, {}, waiting=(2,)
)
AUDITED = replace(OPEN, waiting=(), statement=Statement(PART, PART, PART, {}, 0, {1: 100}))
AUDITS = {"none": None, "open": OPEN, "done": AUDITED, "stale": replace(AUDITED, stale="tasks")}
HANDOVERS_OF_AUDITS = {"audited": Handover(EVERY_TASK, 200, written=800, frozen_at=5.0)}


@pytest.fixture
def made(monkeypatch):
    """Every finding that is made, also those that a page gets only the text of."""
    found = []
    monkeypatch.setattr(
        findings, "Finding", lambda *a, **k: found.append(Finding(*a, **k)) or found[-1]
    )
    return found


def pages_of(settings, store):
    view = views.project_view(settings, store)
    values = {"root": "../../", "token": "", "studio_url": "", "saved": None}
    yield from ((name, render(name, view=view, **values)) for name in ("project", "finish"))
    yield "report", render("report", status=view.status, style="", chart="")
    yield "terminal", status_text(view.status, verbose=True)


@cache
def plain(page):
    return Markup(page).striptags()


def is_on(page, found):
    text = in_field_names(found.text).replace("`", "")
    return found.text in page or text in plain(page)


def put_in_state(store, stage, figures, handover, options, audit="none"):
    usual = {"link": LINK, "bookmark": Bookmark(0, SCHEMA), "error": None}
    columns = {
        "audit": AUDITS[audit],
        "handover": (HANDOVERS | HANDOVERS_OF_AUDITS)[handover],
        "options": ProjectOptions().changed(options),
    }
    store.save(**usual | columns | STAGES[stage])
    store.database.write(delete(StoredMeasurement))
    store.history.save_measurement(FIGURES[figures])
    server.beat(store.database, problem=None)


@pytest.mark.parametrize("stage", STAGES)
def test_no_page_contradicts_itself(tmp_path, made, stage):
    settings, store = stored_project(tmp_path)
    has_model = stage not in ("just connected", "without tasks", "nothing to learn")
    states = [*product(["none"], ["none"], OPTIONS + GOALS)]
    if has_model:
        states += product(FIGURES, HANDOVERS, OPTIONS)
        states += product(["current"], ["none", "audited"], [{}, *GOALS], AUDITS)
    for state in states:
        put_in_state(store, stage, *state)
        made.clear()
        reason = store.get().report.reason
        for name, page in [*pages_of(settings, store)]:
            shown = {found.code for found in {*made, REASONS[reason]} if is_on(page, found)}
            assert shown or name == "finish"
            for fact, sides in FACTS.items():
                holding, failing = (shown.intersection(side.split()) for side in sides)
                assert not (holding and failing), (state, name, fact, holding, failing)


def test_every_fact_is_about_findings_that_exist():
    assert {code for sides in FACTS.values() for side in sides for code in side.split()} <= {
        *CATALOGUE
    }


def test_a_concern_ends_with_a_talk_and_returns_if_the_trouble_goes_on(tmp_path):
    settings, store = stored_project(tmp_path)
    put_in_state(store, "ordering", "somebody misses", "none", {})

    def seen():
        status = project_status(settings, store)
        return status.summary.advice.action == "talk", status.annotators[1].concern

    assert seen() == (True, "misses")
    assert "user 2" not in dict(pages_of(settings, store))["report"]
    note_talk(store, 2)
    assert seen() == (False, None)
    store.save(report=replace(store.get().report, annotators={1: 120, 2: 110}))
    assert seen() == (True, "misses")


def test_a_clients_report_has_none_of_the_managers_notes(tmp_path):
    settings, store = stored_project(tmp_path)
    notes = finding("redo-waiting", tasks=3), finding("renamed", old="a", new="b")
    store.save(report=replace(ORDERING, findings=notes))
    pages = dict(pages_of(settings, store))
    assert [is_on(pages["project"], note) for note in notes] == [True, True]
    assert [is_on(pages["report"], note) for note in notes] == [False, True]


@pytest.mark.parametrize("stage", ["just connected", "connected again"])
def test_a_project_that_is_being_read_is_not_said_to_ask_nothing(tmp_path, stage):
    settings, store = stored_project(tmp_path)
    put_in_state(store, stage, "current", "none", {})
    assert project_status(settings, store).summary.quality.code == "quality-unread"


def test_a_disconnected_project_awaits_no_figures(tmp_path):
    settings, store = stored_project(tmp_path)
    store.request(JobKind.MEASURE)
    for stage in ("ordering", "disconnected"):
        put_in_state(store, stage, "current", "none", {})
        page = dict(pages_of(settings, store))["project"]
        assert ("Newer figures are on the way" in page) == (stage == "ordering")


def test_a_new_file_of_the_same_name_is_in_the_history(tmp_path):
    settings, store = stored_project(tmp_path)
    for term in (b"fever,problem", b"cough,problem"):
        upload = upload_of("terms", "terms.csv", term, Layout((), ()))
        store.change_options({"terms": upload}, ChangedIn.COMMAND)
    history = views.project_view(settings, store).history
    assert [(change.old, change.new) for change in history] == [
        ("terms.csv",) * 2,
        ("", "terms.csv"),
    ]
