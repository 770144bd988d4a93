"""The soak's second project: passages that an LLM is asked about, and that a lead then audits."""

import json
import time
from collections import defaultdict

from labelthrift.store.database import JobKind
from tests.live.test_audits import FLAGS, audit_in_state
from tests.live.test_llm import giving_the_labels
from tests.live.test_passages import Passages
from tests.support.deployment import Deployment, wait_for
from tests.support.documents import documents
from tests.support.llm_servers import FakeLlm
from tests.support.studio_api import StudioApi

FIRST_DOCUMENTS = 20
# This many are imported after each burst, until the audit opens.
MORE_DOCUMENTS = 4
REPLY_SECONDS = 1
AUDIT_MINUTES = 30


class AuditedPassages:
    def __init__(self, studio: StudioApi, backend: Deployment, url: str, llm: FakeLlm) -> None:
        """Split a project of generated documents. `url` is where Label Studio finds the backend."""
        self.backend = backend
        self.documents = studio.new_project(documents(FIRST_DOCUMENTS))
        self.lead = studio.sign_up("lead")
        self.bursts_with_audit = 0
        # For each text, when each request for it came and when it was answered.
        self.requests: dict[str, list[tuple[float, float]]] = defaultdict(list)
        llm.reply = self._reply
        flags = "--project", self.documents.id, "--backend-url", url, "--json", *FLAGS
        options = "--llm", "generated", "--llm-limit", 10_000, "--lead", self.lead.email
        self.passages = None
        made = json.loads(backend.run("split", *flags, *options).stdout)
        self.passages = Passages(self.documents, made["project"])
        self.store = backend.store(self.passages)

    def _reply(self, body: dict) -> tuple[int, dict]:
        began = time.time()
        time.sleep(REPLY_SECONDS)
        self.requests[body["messages"][-1]["content"]].append((began, time.time()))
        return giving_the_labels(wait_for(lambda: self.passages, "the split"))(body)

    def after_burst(self, is_second_half: bool) -> None:
        """Import documents in the first half of the soak, and keep an audit open in the second."""
        audit = self.store.get().audit
        if audit:
            self.bursts_with_audit += audit.state == "open"
        elif is_second_half:
            self.passages.await_documents(self.backend)
            self.backend.settled(self.passages, tasks=len(self.passages.read()))
            self.backend.run("audit", "--project", self.passages.id, "--minutes", AUDIT_MINUTES)
        else:
            self.documents.add(documents(MORE_DOCUMENTS, seed=len(self.documents.sentences)))
            for kind in (JobKind.SPLIT, JobKind.LLM):
                self.store.request(kind, at_once=True)

    def next_to_audit(self) -> int | None:
        """Find a task of the audit's sample that the lead has not labelled in Label Studio."""
        audit = self.store.get().audit
        work = self.passages.annotations()
        done = {own["task"] for own in work if own["completed_by"] == self.lead.id}
        return min(audit.sample.keys() - done, default=None) if audit else None

    def results(self, losses: list[tuple[float, float]]) -> dict[str, object]:
        """Finish the audit, and count what went wrong. `losses` are those of `Faults`."""
        self.passages.read()
        while task := self.next_to_audit():
            self.passages.submit(task, self.lead)
        audit = audit_in_state(self.backend, self.passages, "done")
        texts = self.passages.texts()
        differing = [
            task
            for task, whole in self.documents.sentences.items()
            if texts.get(task) != whole.text
        ]
        repeated = [request for of_text in self.requests.values() for request in of_text[:-1]]
        in_flight = [
            (began, ended)
            for began, ended in repeated
            if any(began <= until and since <= ended + REPLY_SECONDS for since, until in losses)
        ]
        return {
            "Documents; those that their passages do not add up to": (
                f"{len(self.documents.sentences)}; {len(differing)}"
            ),
            "Texts that the LLM was asked about": f"{len(self.requests):,}",
            "Requests that were repeated": len(repeated),
            "Of those, not in flight at a kill, a restore or a full disk": (
                len(repeated) - len(in_flight)
            ),
            "Bursts with an open audit": self.bursts_with_audit,
            "The audit's tasks that were checked": f"{audit['checked']} of {audit['tasks']}",
        }
