"""Simulated annotators who take their tasks from Label Studio with the editor's own requests."""

from http import HTTPStatus
from urllib.parse import parse_qs, urlsplit


class Stream:
    """One person's open editor. Like a browser, it keeps the filter that it was opened with."""

    def __init__(self, project, person, status):
        self.project = project
        self.person = person
        self.query = {}
        self.task = None
        self.shown = None  # the predictions that came with it
        links = {annotator["id"]: annotator["queue_url"] for annotator in status["annotators"]}
        for view in parse_qs(urlsplit(links.get(person.id, "")).query).get("tab", ()):
            tab = person.call("GET", f"/api/dm/views/{view}/")["data"]
            self.query = {"filters": tab["filters"], "ordering": tab["ordering"]}

    def fetch(self):
        """The task that is open, or else what a reload serves. None if Label Studio has none."""
        if self.task is None:
            action = {"id": "next_task", "project": self.project.id}
            served = self.person.http.post("/api/dm/actions", params=action, json=self.query)
            assert served.status_code in (HTTPStatus.OK, HTTPStatus.NOT_FOUND), served.text
            self.task = served.json()["id"] if served.is_success else None
            self.shown = served.json().get("predictions")
        return self.task

    def submit(self, skip=False):
        """Finish the open task, and fetch the next one at once. Returns the finished one."""
        finished = self.task
        self.project.submit(finished, self.person, was_cancelled=skip)
        self.task = None
        self.fetch()
        return finished


def answer_spot_checks(backend, project, person):
    """Label what Label Studio serves this person for as long as a spot check waits for them.

    Returns those checks, each of which must have come blank.
    """
    checked = []
    while True:
        backend.settled(project, measuring=False)
        status = backend.settled(project, measuring=False)
        own = {work["task"] for work in project.annotations() if work["completed_by"] == person.id}
        waiting = {*status["measured"]["spot_checks"]} - own
        stream = Stream(project, person, status)
        if not waiting:
            return checked
        while waiting:
            if (task := stream.fetch()) in waiting:
                assert not any(prediction["result"] for prediction in stream.shown)
                waiting.remove(task)
                checked.append(task)
            project.submit(task, person)
            stream.task = None
        backend.settled(project, annotations=len(project.annotations()))
