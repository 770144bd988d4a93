"""Label Studio's own pages in a real Chromium, used as an annotator would."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

SCREENSHOTS = Path(__file__).parents[2] / "test-results"
PATIENCE_MS = 60_000
# A passage also has its grey surroundings, and a link to its document.
TEXT = '.lsf-htx-richtext:not([style*="rgb(136, 136, 136)"] *, :has(a[href*="?task="]))'
# The screen position of the start and the end of a range of code points.
FIND_CHARACTERS = """(root, [start, end]) => {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const boxes = [];
  while (walker.nextNode()) {
    let offset = 0;
    for (const character of walker.currentNode.data) {
      const range = document.createRange();
      range.setStart(walker.currentNode, offset);
      range.setEnd(walker.currentNode, offset += character.length);
      boxes.push(range.getBoundingClientRect());
    }
  }
  const first = boxes[start], last = boxes[end - 1];
  return [first.left + 1, first.top + first.height / 2, last.right - 1, last.top + last.height / 2];
}"""


class Editor:
    def __init__(self, context, project, person):
        self.project = project
        context.set_default_timeout(PATIENCE_MS)
        context.route(
            lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort()
        )
        self.page = context.new_page()
        login = f"{project.studio.url}/user/login/"
        context.request.get(login)
        (token,) = (each["value"] for each in context.cookies() if each["name"] == "csrftoken")
        form = {"email": person.email, "password": person.password, "csrfmiddlewaretoken": token}
        assert context.request.post(login, form=form, max_redirects=0).status == 302
        self.task = None

    def label_all_tasks(self):
        self.page.goto(f"{self.project.studio.url}/projects/{self.project.id}/data")
        return self._await_task(self.page.get_by_text("Label All Tasks").click)

    def open(self, link):
        return self._await_task(lambda: self.page.goto(link))

    def mark(self, span):
        self.page.locator(".lsf-label", has_text=span.label).first.click()
        before = self.marked().count()
        left, top, right, bottom = self.page.locator(TEXT).evaluate(
            FIND_CHARACTERS, [span.start, span.end]
        )
        self.page.mouse.move(left, top)
        self.page.mouse.down()
        self.page.mouse.move(right, bottom, steps=5)
        self.page.mouse.up()
        expect(self.marked()).to_have_count(before + 1)

    def choose(self, choice):
        self.page.locator(f'input[name="{choice}"]').click()

    def give_type(self, place, choice):
        self.marked().nth(place).click()
        self.choose(choice)
        self.page.keyboard.press("Escape")

    def link(self, one, other):
        self.marked().nth(one).click()
        self.page.keyboard.press("Alt+r")
        self.marked().nth(other).click()

    def marked(self):
        return self.page.locator(f"{TEXT} .htx-highlight")

    def submit(self, last=False):
        """Returns the task that follows. Fails if Label Studio refuses the annotation."""
        saving = re.compile(rf"/api/tasks/{self.task}/annotations")
        with self.page.expect_response(saving) as saved:
            click = self.page.get_by_role("button", name="Submit").first.click
            click() if last else self._await_task(click)
        assert saved.value.status == 201, saved.value.text()
        self.annotation = saved.value.json()
        return self.task

    def screenshot(self, name):
        SCREENSHOTS.mkdir(exist_ok=True)
        self.page.screenshot(path=SCREENSHOTS / f"{name}.png")

    def _await_task(self, action):
        with self.page.expect_response(re.compile("id=next_task")) as served:
            action()
        assert served.value.ok, "Label Studio has no task to serve"
        self.task = served.value.json()["id"]
        if sentence := self.project.sentences.get(self.task):
            shown = self.page.locator(TEXT)
            expect(shown).to_have_text(sentence.text, use_inner_text=True, timeout=PATIENCE_MS)
        return self.task
