"""Label Studio as its users and their scripts see it. It shares no code with the product."""

import secrets
from dataclasses import dataclass

import httpx

from labelthrift.core.questions import TaskType
from labelthrift.demo.local_studio import USERNAME
from labelthrift.demo.samples import SAMPLES

LABEL_CONFIG = SAMPLES[TaskType.SPANS].config
OUR_VERSION = "labelthrift-queue"


@dataclass
class Person:
    id: int
    email: str
    password: str
    http: httpx.Client

    def call(self, method, path, body=None, **params):
        response = self.http.request(method, path, json=body, params=params)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text[:500]}"
        return response.json() if response.content else None


class StudioApi:
    def __init__(self, server):
        self.server = server
        self.url = server.url
        self.token = server.token
        self.admin = self._person(USERNAME, server.password, server.token)
        self.call = self.admin.call

    def sign_up(self, name):
        email, password = f"{name}-{secrets.token_hex(3)}@example.invalid", secrets.token_hex(8)
        with httpx.Client(base_url=self.url, timeout=60) as session:
            session.get("/user/signup/")
            form = {"email": email, "password": password, "how_find_us": "Other", "elaborate": "-"}
            session.post("/user/signup/", data=form | _csrf(session))
            token = session.get("/api/current-user/token").json()["token"]
        return self._person(email, password, token)

    def new_project(self, sentences, config=LABEL_CONFIG, key="text", kind=None, **settings):
        body = {"title": "Generated sentences", "label_config": config, **settings}
        project = (kind or Project)(self, self.call("POST", "/api/projects/", body)["id"], key)
        project.add(sentences)
        return project

    def _person(self, email, password, token):
        headers = {"Authorization": f"Token {token}", "Connection": "close"}  # which is faster
        http = httpx.Client(base_url=self.url, headers=headers, timeout=300)
        return Person(http.get("/api/current-user/whoami").json()["id"], email, password, http)


class Project:
    def __init__(self, studio, project_id, key):
        self.studio = studio
        self.call = studio.call
        self.id = project_id
        self.path = f"/api/projects/{project_id}"
        self.key = key
        self.sentences = {}

    def add(self, sentences):
        tasks = list(map(self.task, sentences))
        ids = self.import_tasks(tasks) if tasks else []
        self.sentences.update(zip(ids, sentences, strict=True))
        return ids

    def task(self, sentence):
        return {self.key: sentence.text}

    def import_tasks(self, tasks):
        return self.call("POST", f"{self.path}/import", tasks, return_task_ids="true")["task_ids"]

    def settings(self):
        return self.call("GET", f"{self.path}/")

    def change(self, **settings):
        self.call("PATCH", f"{self.path}/", settings)

    def next_task(self, person=None):
        """What "Label All Tasks" serves."""
        return (person or self.studio.admin).call("GET", f"{self.path}/next/")["id"]

    def result(self, task):
        sentence = self.sentences[task]
        return [region(sentence.text, span.start, span.end, span.label) for span in sentence.spans]

    def submit(self, task, person=None, lead_time=None, **fields):
        """Unless it is given, the lead time is simulated from the length of the text."""
        lead_time = lead_time or 2 + len(self.sentences[task].text.split())
        body = {"result": self.result(task), "lead_time": lead_time, **fields}
        return (person or self.studio.admin).call("POST", f"/api/tasks/{task}/annotations/", body)

    def label(self, count, person=None):
        """Label the first tasks of the project, whatever their order in the queue."""
        return [self.submit(task, person) for task in list(self.sentences)[:count]]

    def annotations(self):
        return [
            each for task in self.call("GET", f"{self.path}/export") for each in task["annotations"]
        ]

    def predictions(self):
        return self.call("GET", "/api/predictions/", project=self.id)

    def queue(self, lowest=0.0, below=0.1):
        """Our published order within a band of scores. The default is the default stream's."""
        ours = [each for each in self.predictions() if each["model_version"] == OUR_VERSION]
        ours.sort(key=lambda each: each["score"])
        return [each["task"] for each in ours if lowest <= each["score"] < below]

    def tabs(self):
        return self.call("GET", "/api/dm/views/", project=self.id)

    def backends(self):
        return self.call("GET", "/api/ml/", project=self.id)

    def webhooks(self):
        return self.call("GET", "/api/webhooks/", project=self.id)

    def snapshot(self):
        """Everything of the project's that a user could miss."""
        tasks = self.call("GET", "/api/tasks/", project=self.id, fields="all", page_size=10_000)
        return {
            "settings": _without(self.settings(), "created_by", "queue_total", "queue_done"),
            # Label Studio stamps a task with the time and user whenever a prediction is written.
            # Once it has deleted any project, it may also stop lowering total_predictions.
            "tasks": [
                _without(task, "updated_at", "updated_by", "total_predictions")
                | {
                    kind: [_without(each, "created_ago", "created_username") for each in task[kind]]
                    for kind in ("annotations", "predictions")
                }
                for task in sorted(tasks["tasks"], key=lambda task: task["id"])
            ],
            "tabs": self.tabs(),
            "backends": [(each["id"], each["url"]) for each in self.backends()],
            "webhooks": self.webhooks(),
        }


def region(text, start, end, label):
    value = {"start": start, "end": end, "text": text[start:end], "labels": [label]}
    return {"from_name": "entities", "to_name": "text", "type": "labels", "value": value}


def spans_config(labels):
    tags = "".join(f'<Label value="{label}"/>' for label in labels)
    return (
        f'<View><Labels name="entities" toName="text">{tags}</Labels>'
        '<Text name="text" value="$text"/></View>'
    )


def _csrf(session):
    return {"csrfmiddlewaretoken": session.cookies["csrftoken"]}


def _without(fields, *names):
    return {name: value for name, value in fields.items() if name not in names}
