// Shows suggested tags and similar questions while an author types. The form works without it.
"use strict";
{
  const PAUSE_MILLISECONDS = 300;
  const FEWEST_CHARACTERS = 4;
  const MOST_CHARACTERS = 100000;

  const make = (name, properties) => Object.assign(document.createElement(name), properties);

  // A list of tag ids in the form mixin's hidden field. Without the mixin it stays empty.
  function remembered(input, name) {
    const read = () => JSON.parse(input?.value || "{}");
    const has = (tag) => Boolean(read()[name]?.includes(tag.id));
    const set = (tag, on) => {
      const others = (read()[name] ?? []).filter((id) => id !== tag.id);
      if (input) input.value = JSON.stringify({ ...read(), [name]: on ? [...others, tag.id] : others });
    };
    return { has, set };
  }

  // Keeps the elements that stay, and with them the focus.
  function fill(list, items, create) {
    const focused = list.contains(document.activeElement) ? document.activeElement : null;
    const old = new Map([...list.children].map((child) => [child.key, child]));
    const children = items.map((item) => old.get(item.id) ?? Object.assign(create(item), { key: item.id }));
    const held = [...old.values()].find((child) => child.contains(focused));
    if (held && !children.includes(held)) children.push(held);
    for (const child of old.values()) if (!children.includes(child)) child.remove();
    const place = children.indexOf(held);
    if (held) {
      held.before(...children.slice(0, place));
      held.after(...children.slice(place + 1));
    } else list.append(...children);
  }

  function follow(box) {
    const form = box.closest("form");
    const { url, source, question, textFields, tagsField, memoryField, memoryKey } = box.dataset;
    const inputs = textFields.split(" ").map((name) => form.elements.namedItem(name)).filter(Boolean);
    const field = () => new TaggerTagField(form, tagsField);
    const memory = memoryField && form.elements.namedItem(memoryField);
    const [confirmed, declined] = ["confirmed", "declined"].map((kind) => remembered(memory || null, `${memoryKey}:${kind}`));
    const { machine = [], rejected = [] } = JSON.parse(box.dataset.known ?? "{}");
    const isMachines = (tag) => machine.some(({ id }) => id === tag.id);
    const isPicked = (tag) => field().isUsable && field().has(tag) && (!isMachines(tag) || confirmed.has(tag));
    const isDeclined = (tag) => field().isUsable && !field().has(tag) && (isMachines(tag) || declined.has(tag));
    let timer, request;

    // The tagger's own tag is ticked already, so picking it confirms it, and leaving it ticked says nothing.
    function pick(tag) {
      const on = !isPicked(tag);
      confirmed.set(tag, on && isMachines(tag));
      declined.set(tag, false);
      field().set(tag, on || isMachines(tag));
    }

    function decline(tag) {
      const on = !isDeclined(tag);
      confirmed.set(tag, false);
      declined.set(tag, on);
      field().set(tag, !on && isMachines(tag));
    }

    function chip(tag) {
      const element = make("span", { className: "tagger-chip", tag });
      const button = (properties, action) => {
        element.append(make("button", { type: "button", disabled: !field().isUsable, ...properties }));
        element.lastChild.addEventListener("click", ({ detail }) => detail > 1 || action(tag));
      };
      button({ textContent: tag.name }, pick);
      if (memory) button({ textContent: "✕", ariaLabel: `${box.dataset.decline}: ${tag.name}`, title: box.dataset.decline }, decline);
      return element;
    }

    function link({ title, url }) {
      const item = make("li", { title });
      item.append(url ? make("a", { textContent: title, href: url, target: "_blank", rel: "noopener" }) : title);
      return item;
    }

    function mark() {
      for (const { tag, children: [picker, decliner] } of box.querySelectorAll(".tagger-chip")) {
        picker.ariaPressed = String(isPicked(tag));
        if (decliner) decliner.ariaPressed = String(isDeclined(tag));
      }
      for (const tag of machine) field().control(tag)?.toggleAttribute("data-tagger-machine", !confirmed.has(tag));
    }

    function show({ tags, similar }) {
      const offered = tags.filter((tag) => !isMachines(tag) && !rejected.includes(tag.id) && (!field().isUsable || field().offers(tag)));
      fill(box.querySelector(".tagger-applied > div"), [...machine, ...offered.filter((tag) => tag.action === "apply")], chip);
      fill(box.querySelector(".tagger-suggested > div"), offered.filter((tag) => tag.action !== "apply"), chip);
      fill(box.querySelector(".tagger-similar > ul"), similar, link);
      mark();
    }

    async function ask() {
      request?.abort();
      request = new AbortController();
      const [title, ...rest] = inputs.map((input) => input.value.slice(0, MOST_CHARACTERS));
      const body = rest.filter(Boolean).join("\n").slice(0, MOST_CHARACTERS);
      if ((title + body).trim().length < FEWEST_CHARACTERS) return show({ tags: [], similar: [] });
      const answer = await fetch(url, {
        method: "POST",
        headers: { "Content-Type": "application/json", "X-CSRFToken": form.elements.csrfmiddlewaretoken?.value },
        body: JSON.stringify({ source, question, title, body }),
        signal: request.signal,
      }).then((response) => response.ok && response.json()).catch(() => null);
      if (answer) show(answer);
    }

    for (const input of inputs) {
      input.addEventListener("input", () => {
        clearTimeout(timer);
        timer = setTimeout(ask, PAUSE_MILLISECONDS);
      });
    }
    form.addEventListener("change", mark);
    show({ tags: [], similar: [] });
    ask();
  }

  const start = () => document.querySelectorAll(".tagger-suggestions").forEach(follow);
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
}
