"""Finds the forms of a site by crawling it, and fills them in a browser tab."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

from django.urls import resolve
from playwright.sync_api import Error as PlaywrightError

from tests.support.site import PASSWORD, wait_until

# Submitted by a script, without navigation; it has a browser test of its own, as the queue has.
SCRIPTED_ACTIONS = {"cases:triage"}
DOWNLOAD = re.compile(r"/(export|download|original|folds)/|\.\w+$")
# Values for fields that the form needs, by name. Other required fields get a generic one.
FIELD_VALUES = {
    "username": "p-annotator",
    "password": PASSWORD,
    "old_password": PASSWORD,
    "new_password1": "another long password",
    "new_password2": "another long password",
    "note": "A note.",
    "chat_model": "m",
}
FILE_CONTENTS = {
    "judges:import": "row,preference\n4,good\n",
    "studies:upload_labels": "row,annotator,preference\n4,new,good\n",
    "": "query,intent\n" + "".join(f"phrase {n},intent{n % 2}\n" for n in range(20)),
}

GET_BUTTON_CENTRE = """(index) => {
  const button = document.querySelectorAll("form[method=post] button")[index];
  button.scrollIntoView({block: "center"});
  const box = button.getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}"""
FILL_FORM = """([index, values, content]) => {
  const button = document.querySelectorAll("form[method=post] button")[index];
  const fields = [...button.form.elements];
  for (let parent = button; parent; parent = parent.parentElement) parent.open = true;
  for (const field of fields) {
    const group = fields.filter((other) => other.name === field.name);
    const name = field.name.replace(/^\\w+-0-/, "");  // also of a formset's first form
    if (field.type === "file" && field.required) {
      const transfer = new DataTransfer();
      transfer.items.add(new File([content], "new-file.csv"));
      field.files = transfer.files;
    } else if (field.type === "radio" || field.closest(".checkbox-list")) {
      if (!group.some((other) => other.checked)) field.checked = true;
    } else if (field.tagName === "SELECT") {
      if (!field.value && (field.required || name === "endpoint")) field.selectedIndex = 1;
    } else if (!field.value && (field.required || name in values)) {
      field.value = values[name] ?? (field.type === "number" ? "1" : "new-name");
    }
  }
}"""
GET_STATE = """({
  isLoaded: document.readyState === "complete",
  marker: window.marker ?? "",
  isSitePage: Boolean(document.querySelector("a.brand")),
  errors: [...document.querySelectorAll(".error[role], .errorlist")].map((e) => e.textContent),
})"""


class Tab:
    """Playwright loses track of a page restored from the cache, so this evaluates through CDP."""

    def __init__(self, context):
        self.page = context.new_page()
        self.session = context.new_cdp_session(self.page)

    def evaluate(self, expression):
        try:
            options = {"expression": expression, "returnByValue": True, "userGesture": True}
            return self.session.send("Runtime.evaluate", options)["result"].get("value")
        except PlaywrightError:  # the tab is navigating
            return None

    def navigate(self, marker, action):
        """Marks the present page, runs `action`, and returns the state of the page that follows."""
        self.evaluate(f"window.marker = {marker!r}")
        action()
        return self.wait_for_next_page(marker)

    def wait_for_next_page(self, marker):
        def get_next_state():
            state = self.evaluate(GET_STATE)
            return state and state["isLoaded"] and state["marker"] != marker and state

        return wait_until(get_next_state, f"the page after the {marker} page", 30)

    def run_script(self, marker, script):
        return self.navigate(marker, lambda: self.evaluate(script))

    def open_form(self, form):
        if form.previous:
            self.open_form(form.previous)
            self.run_script("previous", form.previous.click_script)
        else:
            self.run_script("previous", f"location = {form.url!r}")
        content = FILE_CONTENTS.get(form.action, FILE_CONTENTS[""])
        self.evaluate(f"({FILL_FORM})({json.dumps([form.index, FIELD_VALUES, content])})")

    def double_click(self, index):
        x, y = wait_until(lambda: self.evaluate(f"({GET_BUTTON_CENTRE})({index})"), "the button", 5)
        self.page.mouse.dblclick(x, y, delay=20)


@dataclass(frozen=True)
class Form:
    action: str  # the name of the URL to which it posts
    button: str
    url: str = field(compare=False)
    index: int = field(compare=False)  # of the button, among those in its page's POST forms
    previous: Form | None = field(compare=False)  # the form whose response shows this one

    @property
    def click_script(self):
        return f"document.querySelectorAll('form[method=post] button')[{self.index}].click()"


class FormFinder(HTMLParser):
    """Collects a page's links, and the enabled buttons that submit a form by POST."""

    def __init__(self, url, html, previous=None):
        super().__init__()
        self.url, self.previous, self.links, self.forms = url, previous, [], []
        self.form, self.button_count = {}, 0
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "a" and "href" in attrs:
            self.links.append(urlsplit(urljoin(self.url, attrs["href"])).path)
        elif tag == "form":
            self.form = attrs
        elif tag == "button" and self.form.get("method") == "post":
            is_usable = not {"disabled", "aria-hidden", "hx-post"} & set(attrs)
            if is_usable and attrs.get("type") != "button":
                self.add_form(attrs)
            self.button_count += 1

    def handle_endtag(self, tag):
        if tag == "form":
            self.form = {}

    def add_form(self, button):
        url = urljoin(self.url, button.get("formaction") or self.form.get("action", ""))
        action = resolve(urlsplit(url).path).view_name
        key = re.sub(r"\d+", "", f"{button.get('name', '')}={button.get('value', '')}")
        if action not in SCRIPTED_ACTIONS:
            self.forms.append(Form(action, key, self.url, self.button_count, self.previous))


def find_forms(client, start_urls, rendered_templates):
    """Follows links, to at most three URLs that differ only in their numbers."""
    pending, visited, forms = list(start_urls), defaultdict(set), {}
    for url in pending:
        similar_urls = visited[re.sub(r"\d+", "", url)]
        if url not in similar_urls and len(similar_urls) < 3 and not DOWNLOAD.search(url):
            similar_urls.add(url)
            response = client.get(url)
            if response.status_code == 200 and "Content-Disposition" not in response:
                rendered_templates.update(template.name for template in response.templates)
                finder = FormFinder(url, response.text)
                pending += finder.links
                forms |= dict.fromkeys(finder.forms)
    return list(forms)
