// Small behaviours that any of the tagger's admin pages can ask for with a data attribute.
"use strict";
{
  const POLL_MILLISECONDS = 1000;
  const DOUBLE_CLICK_MILLISECONDS = 1000;
  const TYPING_PAUSE_MILLISECONDS = 500;

  // Changes only what differs, so that a button keeps its focus and a click that has begun on it.
  function patch(parent, fresh) {
    const [olds, news] = [[...parent.childNodes], [...fresh.childNodes]];
    news.forEach((node, place) => {
      const old = olds[place];
      if (!old) return parent.append(node);
      // A button that does something else is another button, or a click meant for Cancel could undo.
      const isAlike = old.nodeName === node.nodeName && old.getAttribute?.("formaction") === node.getAttribute?.("formaction");
      if (!isAlike || !old.attributes) return old.isEqualNode(node) || old.replaceWith(node);
      for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      patch(old, node);
    });
    olds.slice(news.length).forEach((old) => old.remove());
  }

  // data-tagger-load="url" fills an element. It asks again while the answer holds [data-tagger-again].
  async function load(element) {
    const response = await fetch(element.dataset.taggerLoad).catch(() => null);
    if (response?.redirected) return location.reload(); // signed out
    if (response?.ok) {
      const html = await response.text();
      patch(element, Object.assign(document.createElement("template"), { innerHTML: html }).content);
    }
    if (element.querySelector("[data-tagger-again]")) setTimeout(load, POLL_MILLISECONDS, element);
  }
  document.querySelectorAll("[data-tagger-load]").forEach(load);

  // data-tagger-preview="url" shows what the form around it would do, as it is edited.
  for (const element of document.querySelectorAll("[data-tagger-preview]")) {
    const form = element.closest("form");
    let timer, turn = 0;
    const preview = async () => {
      const mine = ++turn;
      const request = { method: "POST", body: new FormData(form) };
      const response = await fetch(element.dataset.taggerPreview, request).catch(() => null);
      const html = response?.ok && !response.redirected ? await response.text() : "";
      if (mine !== turn) return;
      element.removeAttribute("aria-busy");
      if (html) element.innerHTML = html;
      else element.textContent = element.dataset.failed;
    };
    form.addEventListener("input", () => {
      element.setAttribute("aria-busy", "true");
      clearTimeout(timer);
      timer = setTimeout(preview, TYPING_PAUSE_MILLISECONDS);
    });
  }

  // data-tagger-needs-saved="why" disables a button while the form with data-tagger-edits has unsaved ones.
  const edited = document.querySelector("[data-tagger-edits]");
  if (edited) {
    const values = () => String(new URLSearchParams(new FormData(edited)));
    const saved = edited.dataset.taggerEdits === "unsaved" ? null : values();
    for (const button of document.querySelectorAll("[data-tagger-needs-saved]")) {
      const title = button.title;
      const guard = () => {
        button.disabled = values() !== saved;
        button.title = button.disabled ? button.dataset.taggerNeedsSaved : title;
      };
      guard();
      edited.addEventListener("input", guard);
    }
  }

  // data-tagger-names="url" completes tag names in an input.
  document.querySelectorAll("input[data-tagger-names]").forEach((input, number) => {
    const list = Object.assign(document.createElement("datalist"), { id: `tagger-names-${number}` });
    input.after(list);
    input.setAttribute("list", list.id);
    const complete = async () => {
      const typed = input.value;
      const request = fetch(`${input.dataset.taggerNames}?q=${encodeURIComponent(typed)}`);
      const { tags = [] } = await request.then((response) => response.json()).catch(() => ({}));
      if (typed === input.value) list.replaceChildren(...tags.map((tag) => new Option("", tag.name)));
    };
    input.addEventListener("input", complete);
    input.addEventListener("focus", complete);
  });

  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-tagger-go]")) location.assign(target.value);
  });

  // The server handles a form once however often it comes. This keeps the first answer and its message.
  let sentAt = -Infinity;
  document.addEventListener("submit", (event) => {
    if (event.target.method !== "post") return;
    if (event.timeStamp - sentAt < DOUBLE_CLICK_MILLISECONDS) event.preventDefault();
    else sentAt = event.timeStamp;
  });
}
