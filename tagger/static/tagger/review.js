// The review desk. A key takes effect at once, and the requests follow in order behind it.
// All HTML comes from the server's templates, which escape it.
"use strict";
{
  const KEYS = {
    a: "accept", r: "reject", s: "skip", t: "pick", c: "complete", u: "undo", b: "back",
    j: "down", k: "up", arrowdown: "down", arrowup: "up",
  };
  const DECIDING = ["accept", "reject", "complete", "undo"];
  const LINKED = ["applied", "given", "accepted"];
  const REFILL_AT = 5;
  const MOST_SKIPPED = 5000;

  const parse = (html) => Object.assign(document.createElement("template"), { innerHTML: html }).content;
  const rowsOf = (card) => [...(card?.querySelectorAll(".tagger-row") ?? [])];
  const cardOf = (row) => row.closest(".tagger-card");
  const isOpen = (row) => "open" in row.dataset;
  const pairOf = (row) => ({ key: cardOf(row).dataset.key, tag: row.dataset.tag });
  const nameOf = (row) => row.querySelector(".tagger-name").textContent;

  class Desk {
    constructor(root) {
      this.root = root;
      this.mode = root.dataset.mode;
      this.cards = root.querySelector(".tagger-cards");
      this.why = root.querySelector(".tagger-why");
      this.requests = Promise.resolve();
      this.unsent = 0;
      this.history = []; // a step is what one key did: a list of functions that take it back
      this.reasons = new WeakMap();
      this.picker = new TaggerTagPicker(
        root.querySelector("dialog"),
        (q) => this.get("tag-names/", { q }).then(({ tags }) => tags ?? []),
        (tag, add) => this.addTag(tag, add),
      );
      (this.mode === "panel" ? root : document).addEventListener("keydown", (event) => this.press(event));
      root.addEventListener("click", (event) => this.click(event));
      addEventListener("beforeunload", (event) => this.unsent && event.preventDefault());
      if (this.mode === "queue") this.refill();
      else this.show(this.cards.firstElementChild);
    }

    // Talking to the server

    async call(url, options) {
      try {
        return await (await fetch(url, options)).json();
      } catch {
        return { error: this.root.dataset.failed };
      }
    }

    get(path, query) {
      return this.call(`${this.root.dataset.url}${path}?${new URLSearchParams(query)}`);
    }

    post(path, data, base = this.root.dataset.url) {
      const headers = { "Content-Type": "application/json", "X-CSRFToken": this.root.dataset.csrf };
      return this.call(base + path, { method: "POST", headers, body: JSON.stringify(data) });
    }

    inTurn(task) {
      this.root.dataset.unsent = ++this.unsent;
      const done = () => (this.root.dataset.unsent = --this.unsent);
      this.requests = this.requests.then(task).catch(reportError).then(done);
    }

    async refill() {
      if (this.refilling || this.exhausted) return;
      this.refilling = true;
      const skip = [...this.cards.children].slice(-MOST_SKIPPED).map((card) => card.dataset.key);
      const { html, error } = await this.post("", { skip }, this.root.dataset.cardsUrl);
      this.refilling = false;
      if (error) return this.alert(error);
      const fresh = [...parse(html).children];
      for (const card of fresh) card.hidden = true;
      this.cards.append(...fresh);
      this.exhausted = !fresh.length;
      if (!this.card) this.show(fresh[0]);
    }

    // What is on the screen

    show(card, row = rowsOf(card).find(isOpen) ?? rowsOf(card)[0]) {
      if (this.mode === "queue") {
        if (this.card) this.card.hidden = true;
        if (card) card.hidden = false;
        this.root.querySelector(".tagger-clear").hidden = Boolean(card) || !this.exhausted;
        const cards = [...this.cards.children];
        if (!card || cards.length - cards.indexOf(card) <= REFILL_AT) this.refill();
      }
      const isMove = Boolean(this.card);
      this.card = card;
      this.row?.removeAttribute("aria-current");
      this.row = row;
      row?.setAttribute("aria-current", "true");
      if (isMove) row?.scrollIntoView({ block: "nearest" });
      this.explain();
    }

    reasonFor(row) {
      if (!this.reasons.has(row)) this.reasons.set(row, this.get("why/", pairOf(row)));
      return this.reasons.get(row);
    }

    async explain() {
      const row = this.row;
      this.why.hidden = !row;
      if (!row) return;
      this.why.setAttribute("aria-busy", "true");
      const { html, error } = await this.reasonFor(row);
      if (error) this.reasons.delete(row);
      if (row !== this.row) return;
      this.why.removeAttribute("aria-busy");
      this.why.replaceChildren(error ?? parse(html));
      const marked = this.why.querySelector(".tagger-text");
      if (marked) this.card.querySelector(".tagger-text")?.replaceWith(marked);
      const next = this.nextOpen() ?? rowsOf(this.card.nextElementSibling).find(isOpen);
      if (next) this.reasonFor(next);
    }

    nextOpen() {
      const rows = rowsOf(this.card);
      const place = rows.indexOf(this.row);
      return [...rows.slice(place + 1), ...rows.slice(0, place)].find(isOpen);
    }

    advance() {
      const next = this.nextOpen();
      if (next) this.show(this.card, next);
      else this.skip();
    }

    // Puts the server's version of a row in place, and keeps the host's form in step with it.
    update(row, html) {
      const fresh = parse(html).firstElementChild;
      row.replaceChildren(...fresh.childNodes);
      row.dataset.state = fresh.dataset.state;
      this.reasons.delete(row);
      if (row === this.row) this.explain();
      if (this.mode === "panel") this.tellForm(row);
    }

    tellForm(row) {
      const form = this.root.closest("form");
      const name = this.root.dataset.tagsField;
      const field = new TaggerTagField(form, name);
      const memory = form?.elements.tagger_shown;
      const tag = { id: row.dataset.pk, name: nameOf(row) };
      if (!memory || !field.isUsable || !field.offers(tag)) return;
      const linked = LINKED.includes(row.dataset.state);
      const shown = JSON.parse(memory.value);
      shown[name] = shown[name].filter((id) => id !== tag.id).concat(linked ? [tag.id] : []);
      memory.value = JSON.stringify(shown);
      field.set(tag, linked);
    }

    // It stays until dismissed, and never moves the cursor from under a moderator who has typed ahead.
    alert(message, row) {
      const note = this.root.querySelector(".tagger-alert").content.firstElementChild.cloneNode(true);
      note.querySelector("strong").textContent = message;
      if (row) note.querySelector("strong + span").textContent = `${nameOf(row)}: ${cardOf(row).dataset.title}`;
      else note.querySelector("[data-act=reveal]").remove();
      note.row = row;
      this.root.querySelector(".tagger-alerts").append(note);
    }

    tally(row, change) {
      const [decided, waiting] = this.root.querySelectorAll("[data-count]");
      if (!decided) return;
      this.decided = (this.decided ?? 0) + change;
      decided.textContent = this.decided.toLocaleString();
      const wanted = waiting.dataset.state === "doubted" ? ["wrong", "missing"] : [waiting.dataset.state];
      if (wanted.includes(row.dataset.asked)) waiting.dataset.start -= change;
      waiting.textContent = Math.max(0, waiting.dataset.start).toLocaleString();
    }

    // What the keys do

    press(event) {
      // On a keyboard without Latin letters, the key's place counts.
      const key = /^[^ -~]$/.test(event.key) ? event.code.replace("Key", "") : event.key;
      const action = KEYS[key?.toLowerCase()];
      const isTyping = event.target.closest?.("input, select, textarea, [contenteditable]");
      if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      if (!(event.repeat && DECIDING.includes(action))) this.act(action);
    }

    click({ target }) {
      const action = target.closest("[data-act]")?.dataset.act;
      const note = target.closest(".tagger-alerts > *");
      if (note) {
        if (action === "reveal") this.show(cardOf(note.row), note.row);
        if (action) note.remove();
        return;
      }
      const line = this.mode === "list" ? target.closest(".tagger-card") : null;
      const row = target.closest(".tagger-row") ?? rowsOf(line)[0];
      if (row) this.show(cardOf(row), row);
      if (action) this.act(action);
      if (row) this.root.focus({ preventScroll: true }); // the clicked button is about to be replaced
    }

    act(action) {
      if (DECIDING.includes(action) && "readonly" in this.root.dataset) return;
      if (action === "complete" && this.mode === "list") return; // a list hides the question's other tags
      if (this.card || action === "undo" || action === "back") this[action]();
    }

    accept() {
      this.settle("accepted");
    }

    reject() {
      this.settle("rejected");
    }

    settle(state) {
      if (!this.row) return;
      this.decide(this.row, state, this.newStep());
      this.advance();
    }

    complete() {
      const step = this.newStep();
      const key = this.card.dataset.key;
      for (const row of rowsOf(this.card)) {
        const { state } = row.dataset;
        if (isOpen(row) || state === "suggested" || state === "applied") {
          this.decide(row, LINKED.includes(state) ? "accepted" : "rejected", step);
        }
      }
      this.inTurn(async () => {
        const { changed, error } = await this.post("confirm/", { key });
        if (error) this.alert(error);
        if (changed) step.push(() => this.post("confirm/", { key, retract: true }));
      });
      this.skip();
    }

    newStep() {
      const step = Object.assign([], { card: this.card, row: this.row, reopened: [] });
      this.history.push(step);
      return step;
    }

    decide(row, state, step) {
      const [seen, wasOpen, pair] = [row.dataset.state, isOpen(row), pairOf(row)];
      row.dataset.state = state;
      delete row.dataset.open;
      if (wasOpen) step.reopened.push(row);
      this.inTurn(async () => {
        const { decision, finding, error, row: html } = await this.post("decide/", { ...pair, state, seen });
        if (html) this.update(row, html);
        else row.dataset.state = seen;
        if (error) {
          row.toggleAttribute("data-open", wasOpen && !html);
          return this.alert(error, row);
        }
        if (wasOpen) this.tally(row, 1);
        step.push(async () => {
          const answer = await this.post("undo/", { ...pair, decision, finding });
          if (answer.error) return answer;
          this.update(row, answer.row);
          if (wasOpen) this.tally(row, -1);
          return answer;
        });
      });
    }

    undo() {
      const step = this.history.pop();
      if (!step) return;
      for (const row of step.reopened) row.toggleAttribute("data-open", true);
      this.show(step.card, step.row);
      this.inTurn(async () => {
        for (const takeBack of step.reverse()) {
          const { error } = await takeBack();
          if (error) this.alert(error, step.row);
        }
      });
    }

    skip() {
      const next = this.card.nextElementSibling;
      if (next || this.mode === "queue") this.show(next);
    }

    back() {
      const previous = this.card ? this.card.previousElementSibling : this.cards.lastElementChild;
      if (previous) this.show(previous);
    }

    down() {
      this.move(1);
    }

    up() {
      this.move(-1);
    }

    move(distance) {
      const rows = rowsOf(this.mode === "list" ? this.cards : this.card);
      const row = rows[rows.indexOf(this.row) + distance];
      if (row) this.show(cardOf(row), row);
    }

    pick() {
      this.root.focus({ preventScroll: true }); // where the dialog returns the focus
      this.picker.open();
    }

    // Adding leaves the cursor where it was, since the question's own suggestions still wait.
    async addTag(tag, add) {
      const card = this.card;
      add &&= !("readonly" in this.root.dataset);
      let row = rowsOf(card).find(({ dataset }) => dataset.tag === String(tag.id));
      if (!row) {
        const { row: html, error } = await this.get("row/", { key: card.dataset.key, tag: tag.id });
        if (error) return this.alert(error);
        row = card.querySelector(".tagger-rows").appendChild(parse(html).firstElementChild);
        // Nobody has seen this row yet, so someone's rejection is shown before it can be overruled.
        add &&= row.dataset.state !== "rejected";
      }
      if (add) this.decide(row, "accepted", Object.assign(this.newStep(), { card, row }));
      if (card === this.card && !(add && this.row && isOpen(this.row))) this.show(card, row);
    }
  }

  document.querySelectorAll(".tagger-review").forEach((root) => new Desk(root));
}
