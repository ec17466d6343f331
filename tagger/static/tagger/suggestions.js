// Shows suggested tags and similar questions while an author types. The form works without it.
"use strict";
{
  const PAUSE_MILLISECONDS = 300;
  const FEWEST_CHARACTERS = 4;
  const MOST_CHARACTERS = 100000;

  const make = (name, properties) => Object.assign(document.createElement(name), properties);

  function follow(box) {
    const form = box.closest("form");
    const { url, source, question, textFields, tagsField } = box.dataset;
    const inputs = textFields.split(" ").map((name) => form.elements.namedItem(name)).filter(Boolean);
    const field = () => new TaggerTagField(form, tagsField);
    let timer, request;

    function chip(tag) {
      const button = make("button", { type: "button", textContent: tag.name, disabled: !field().isUsable, tag });
      button.addEventListener("click", () => field().set(tag, !field().has(tag)));
      return button;
    }

    function link({ title, url }) {
      const item = make("li");
      item.append(url ? make("a", { textContent: title, href: url, target: "_blank", rel: "noopener" }) : title);
      return item;
    }

    function fill(section, children) {
      section.hidden = !children.length;
      section.lastElementChild.replaceChildren(...children);
    }

    function markChosen() {
      const tags = field();
      for (const button of box.querySelectorAll("button")) {
        button.ariaPressed = String(tags.isUsable && tags.has(button.tag));
      }
    }

    async function ask() {
      request?.abort();
      request = new AbortController();
      const [title, ...rest] = inputs.map((input) => input.value.slice(0, MOST_CHARACTERS));
      const body = rest.filter(Boolean).join("\n").slice(0, MOST_CHARACTERS);
      let answer = { tags: [], similar: [] };
      if ((title + body).trim().length >= FEWEST_CHARACTERS) {
        try {
          const response = await fetch(url, {
            method: "POST",
            headers: { "Content-Type": "application/json", "X-CSRFToken": form.elements.csrfmiddlewaretoken?.value },
            body: JSON.stringify({ source, question, title, body }),
            signal: request.signal,
          });
          if (!response.ok) return;
          answer = await response.json();
        } catch {
          return;
        }
      }
      const tags = field();
      fill(box.querySelector(".tagger-suggested"), answer.tags.filter((tag) => !tags.isUsable || tags.offers(tag)).map(chip));
      fill(box.querySelector(".tagger-similar"), answer.similar.map(link));
      markChosen();
    }

    for (const input of inputs) {
      input.addEventListener("input", () => {
        clearTimeout(timer);
        timer = setTimeout(ask, PAUSE_MILLISECONDS);
      });
    }
    form.addEventListener("change", markChosen);
    ask();
  }

  const start = () => document.querySelectorAll(".tagger-suggestions").forEach(follow);
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
}
