// <tagger-suggestions> shows suggested tags and similar questions while an author types.
// A page sets its `text`, `value` and `headers`, and hears "tagger-change". With data-text-fields it
// follows the form around it instead, which also needs tag-field.js. Either works without it.
"use strict";
{
  const PAUSE_MILLISECONDS = 300;
  const FEWEST_CHARACTERS = 4;
  const MOST_CHARACTERS = 100000;
  const DUPLICATE_FROM = 0.9;
  const WORDS = {
    applied: "The tagger adds", appliedHint: "unless you decline",
    suggested: "Suggested tags", suggestedHint: "only if you pick them",
    similar: "Similar questions", duplicate: "May be the same question",
    decline: "Decline", empty: "Nothing so far", failed: "Not available just now",
  };

  const make = (name, properties, ...children) => {
    const element = Object.assign(document.createElement(name), properties);
    element.append(...children);
    return element;
  };
  const toggled = (ids, id, on) => [...ids.filter((other) => other !== id), ...(on ? [id] : [])];

  // Keeps the elements that stay, and with them the focus.
  function fill(list, items, create) {
    const old = new Map([...list.children].map((child) => [child.key, child]));
    const children = items.map((item) => old.get(item.id) ?? Object.assign(create(item), { key: item.id }));
    for (const child of old.values()) if (!children.includes(child)) child.remove();
    const place = children.findIndex((child) => child.contains(document.activeElement));
    if (place < 0) return list.append(...children);
    children[place].before(...children.slice(0, place));
    children[place].after(...children.slice(place + 1));
  }

  class TaggerSuggestions extends HTMLElement {
    #text = { title: "", body: "" };
    #value = [];
    #answer = { tags: [], similar: [], machine: [] };
    #confirmed = [];
    #declined = [];
    #headers = {};
    #lists;
    #field;
    #timer;
    #request;

    get text() { return this.#text; }
    get value() { return this.#field ? this.#field.ids(this.#known()) : this.#value; }
    get headers() { return this.#headers; }

    set text({ title = "", body = "" }) {
      if (title === this.#text.title && body === this.#text.body) return;
      this.#text = { title, body };
      this.#askSoon();
    }

    // The ids of the tags that are ticked, the tagger's own among them.
    set value(ids) {
      if (String(ids) === String(this.#value)) return;
      this.#value = ids.map(String);
      this.#ticksChanged();
    }

    // An object, or a function that returns or promises one.
    set headers(headers) { this.#headers = headers; }

    connectedCallback() {
      // A page may have set these before this script was loaded.
      for (const name of ["text", "value", "headers"].filter((name) => Object.hasOwn(this, name))) {
        const early = this[name];
        delete this[name];
        this[name] = early;
      }
      if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", () => this.#start());
      else this.#start();
    }

    disconnectedCallback() {
      clearTimeout(this.#timer);
      this.#request?.abort();
    }

    #word(name) { return this.dataset[name] ?? WORDS[name]; }
    #known() { return [...this.#answer.tags, ...this.#answer.machine]; }
    #isMachines(id) { return this.#answer.machine.some((tag) => tag.id === id); }
    #isPicked(id, ticked = this.value) { return ticked.includes(id) && (!this.#isMachines(id) || this.#confirmed.includes(id)); }
    #isDeclined(id, ticked = this.value) { return this.#field?.isUsable !== false && !ticked.includes(id) && (this.#isMachines(id) || this.#declined.includes(id)); }
    get #memoryKey() { return `tagger ${this.dataset.source} ${this.dataset.question} ${this.dataset.tagsField}`; }

    #start() {
      if (!this.#lists) {
        const section = (kind, className, list) => {
          const hint = this.#word(`${kind}Hint`);
          const heading = make("p", {}, this.#word(kind), ...(hint ? [" ", make("span", {}, hint)] : []));
          this.append(make("div", { className: `${className} tagger-${kind}` }, heading, list));
          return list;
        };
        this.#lists = [section("applied", "tagger-chips", make("div")), section("suggested", "tagger-chips", make("div")), section("similar", "", make("ul"))];
        this.ariaLive = "polite";
        // Back restores a form's fields, but not what a script remembered.
        ({ confirmed: this.#confirmed = [], declined: this.#declined = [] } = history.state?.[this.#memoryKey] ?? {});
        if (this.dataset.textFields) this.#follow(this.closest("form"));
      }
      this.#show();
      this.#ask();
    }

    #follow(form) {
      const { textFields, tagsField, memoryField, memoryKey } = this.dataset;
      const inputs = textFields.split(" ").map((name) => form.elements.namedItem(name)).filter(Boolean);
      const memory = memoryField && form.elements.namedItem(memoryField);
      const read = () => {
        const [title, ...rest] = inputs.map((input) => input.value);
        this.text = { title, body: rest.filter(Boolean).join("\n") };
      };
      const remember = () => {
        const said = { [`${memoryKey}:confirmed`]: this.#confirmed, [`${memoryKey}:declined`]: this.#declined };
        if (memory) memory.value = JSON.stringify({ ...JSON.parse(memory.value || "{}"), ...said });
      };
      if (!this.#confirmed.length && !this.#declined.length && memory) { // a form that came back with an error
        const sent = JSON.parse(memory.value || "{}");
        [this.#confirmed, this.#declined] = ["confirmed", "declined"].map((kind) => sent[`${memoryKey}:${kind}`] ?? []);
      }
      this.#field = new TaggerTagField(form, tagsField);
      this.headers = () => ({ "X-CSRFToken": form.elements.csrfmiddlewaretoken?.value });
      form.addEventListener("input", read);
      form.addEventListener("change", ({ target }) => target.name === tagsField && this.#ticksChanged());
      this.addEventListener("tagger-change", remember);
      addEventListener("pageshow", () => setTimeout(() => (read(), this.#ticksChanged())));
      read();
      remember();
    }

    #ticksChanged() {
      if (!this.#lists) return;
      this.#mark();
      this.#askSoon();
    }

    #askSoon() {
      clearTimeout(this.#timer);
      if (this.#lists) this.#timer = setTimeout(() => this.#ask(), PAUSE_MILLISECONDS);
    }

    async #ask() {
      this.#request?.abort();
      const { signal } = (this.#request = new AbortController());
      const { url, source, question } = this.dataset;
      const [title, body] = [this.#text.title, this.#text.body].map((text) => text.slice(0, MOST_CHARACTERS));
      const ticked = this.value;
      // Until the first answer, it is not known which of the ticked tags are the tagger's.
      const said = this.#answer.isReal && {
        chosen: this.#field?.holdsNames ? undefined : ticked.filter((id) => this.#isPicked(id, ticked)),
        declined: this.#known().map(({ id }) => id).filter((id) => this.#isDeclined(id, ticked)),
      };
      let answer = { tags: [], similar: [], machine: [] };
      if (question || (title + body).trim().length >= FEWEST_CHARACTERS) {
        try {
          const headers = await (typeof this.#headers === "function" ? this.#headers() : this.#headers);
          const response = await fetch(url, {
            method: "POST",
            headers: { "Content-Type": "application/json", ...headers },
            body: JSON.stringify({ source, question, title, body, ...said }),
            signal,
          });
          if (!response.ok) throw new Error(response.status);
          answer = { ...(await response.json()), isReal: true };
        } catch {
          answer = { ...this.#answer, tags: [], similar: [], hasFailed: true };
        }
      }
      if (signal.aborted) return;
      const isFirst = answer.isReal && !this.#answer.isReal;
      this.#answer = answer;
      // A decline is about this text's tags, and ends when the text no longer brings the tag.
      const declined = this.#declined.filter((id) => answer.hasFailed || this.#known().some((tag) => tag.id === id));
      if (declined.length < this.#declined.length && (answer.isReal || title + body)) this.#say({ declined });
      this.#show();
      if (isFirst && this.#known().concat(ticked.map((id) => ({ id }))).some(({ id }) => this.#isPicked(id) || this.#isDeclined(id))) this.#askSoon();
    }

    #say({ confirmed = this.#confirmed, declined = this.#declined }) {
      [this.#confirmed, this.#declined] = [confirmed, declined];
      history.replaceState({ ...history.state, [this.#memoryKey]: { confirmed, declined } }, "");
      const detail = { value: this.value, confirmed, declined };
      this.dispatchEvent(new CustomEvent("tagger-change", { detail, bubbles: true }));
    }

    // The tagger's own tag is ticked already, so picking it confirms it, and leaving it ticked says nothing.
    #toggle(tag, isPick) {
      const on = !(isPick ? this.#isPicked(tag.id) : this.#isDeclined(tag.id));
      const isTicked = on ? isPick : this.#isMachines(tag.id);
      if (this.#field) this.#field.set(tag, isTicked);
      else this.#value = toggled(this.#value, tag.id, isTicked);
      this.#say({
        confirmed: toggled(this.#confirmed, tag.id, on && isPick && this.#isMachines(tag.id)),
        declined: toggled(this.#declined, tag.id, on && !isPick),
      });
      this.#ticksChanged();
    }

    #show() {
      const { tags, similar, hasFailed } = this.#answer;
      const offered = tags.filter((tag) => !this.#field?.isUsable || this.#field.offers(tag));
      const [applied, suggested, questions] = this.#lists;
      fill(applied, offered.filter((tag) => tag.action === "apply"), (tag) => this.#chip(tag));
      fill(suggested, offered.filter((tag) => tag.action !== "apply"), (tag) => this.#chip(tag));
      fill(questions, similar, ({ title, url }) => make("li", { title }, make("strong"), url ? make("a", { href: url, target: "_blank", rel: "noopener" }, title) : title));
      similar.forEach(({ score }, place) => (questions.children[place].firstChild.textContent = score >= DUPLICATE_FROM ? `${this.#word("duplicate")}: ` : ""));
      for (const list of this.#lists) list.dataset.empty = this.#word(hasFailed ? "failed" : "empty");
      this.#mark();
    }

    #chip(tag) {
      const disabled = this.#field?.isUsable === false;
      const button = (isPick, text, more) =>
        make("button", { type: "button", disabled, onclick: ({ detail }) => detail > 1 || this.#toggle(tag, isPick), ...more }, text);
      const title = this.#word("decline");
      const mayDecline = !this.#field || this.dataset.memoryField;
      return make("span", { className: "tagger-chip" }, button(true, tag.name), ...(mayDecline ? [button(false, "✕", { title, ariaLabel: `${title}: ${tag.name}` })] : []));
    }

    #mark() {
      const ticked = this.value;
      for (const { key, children: [picker, decliner] } of this.querySelectorAll(".tagger-chip")) {
        picker.ariaPressed = String(this.#isPicked(key, ticked));
        if (decliner) decliner.ariaPressed = String(this.#isDeclined(key, ticked));
      }
      for (const tag of this.#answer.machine) {
        this.#field?.control(tag)?.toggleAttribute("data-tagger-machine", !this.#confirmed.includes(tag.id));
      }
    }
  }

  if (!customElements.get("tagger-suggestions")) customElements.define("tagger-suggestions", TaggerSuggestions);
}
