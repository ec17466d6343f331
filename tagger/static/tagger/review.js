// The review desk. A decision shows at once, and its request follows in order behind it.
// An undo and an added tag depend on the server's answer, so the keys after them wait for it.
// All HTML comes from the server's templates, which escape it.
"use strict";
{
  const KEYS = {
    a: "accept", r: "reject", s: "skip", t: "pick", c: "complete", u: "undo", b: "back",
    j: "down", k: "up", arrowdown: "down", arrowup: "up",
  };
  const DECIDING = ["accept", "reject", "complete", "undo"];
  const LINKED = ["applied", "given", "accepted", "conflict"];
  const UNDECIDED = ["suggested", "applied", "conflict"];
  const REFILL_AT = 5;
  const MOST_SKIPPED = 5000;
  const MOST_NOTICES = 3;

  const parse = (html) => Object.assign(document.createElement("template"), { innerHTML: html }).content;
  const rowsOf = (card) => [...(card?.querySelectorAll(".tagger-row") ?? [])];
  const cardOf = (row) => row.closest(".tagger-card");
  const isOpen = (row) => "open" in row.dataset;
  const pairOf = (row) => ({ key: cardOf(row).dataset.key, tag: row.dataset.tag });
  const statesOf = (rows) => Object.fromEntries(rows.map(({ dataset }) => [dataset.tag, dataset.state]));
  const nameOf = (row) => row.querySelector(".tagger-name").textContent;

  class Desk {
    constructor(root) {
      this.root = root;
      this.mode = root.dataset.mode;
      this.cards = root.querySelector(".tagger-cards");
      this.why = root.querySelector(".tagger-why");
      this.server = new TaggerConnection(root);
      this.requests = Promise.resolve();
      root.dataset.unsent = this.unsent = 0;
      this.waitingKeys = null; // a list while keys wait for an answer
      this.history = []; // a step is one key's decision
      this.lastStep = new WeakMap(); // by row
      this.reasons = new WeakMap();
      this.picker = new TaggerTagPicker(
        root.querySelector("dialog"),
        (q) => this.server.get("tag-names/", { q }).then(({ tags }) => tags ?? []),
        (tag, add) => this.whenFree(() => this.holdKeys(() => this.addTag(tag, add))),
      );
      (this.mode === "panel" ? root : document).addEventListener("keydown", (event) => this.press(event));
      root.addEventListener("click", (event) => this.click(event));
      addEventListener("beforeunload", (event) => this.unsent && event.preventDefault());
      if (this.mode === "queue") this.refill();
      else this.show(this.cards.firstElementChild);
    }

    // Talking to the server

    inTurn(task) {
      this.root.dataset.unsent = ++this.unsent;
      const done = () => (this.root.dataset.unsent = --this.unsent);
      this.requests = this.requests.then(task).catch(reportError).then(done);
    }

    whenFree(action) {
      if (this.waitingKeys) this.waitingKeys.push(action);
      else action();
    }

    // If the task fails, the keys that were typed ahead of it are dropped: they were meant for its result.
    holdKeys(task) {
      this.waitingKeys = [];
      this.inTurn(async () => {
        const isDone = await task().catch(reportError);
        const keys = this.waitingKeys;
        this.waitingKeys = null;
        if (isDone) for (const key of keys) this.whenFree(key);
      });
    }

    async refill() {
      if (this.refilling || this.exhausted) return;
      this.refilling = true;
      const skip = [...this.cards.children].slice(-MOST_SKIPPED).map((card) => card.dataset.key);
      const { html, elsewhere, error } = await this.server.post(this.root.dataset.cardsUrl, { skip });
      this.refilling = false;
      if (error) return this.alert(error);
      const fresh = [...parse(html).children];
      for (const card of fresh) card.hidden = true;
      this.cards.append(...fresh);
      this.exhausted = !fresh.length;
      this.root.querySelector("[data-elsewhere]")?.toggleAttribute("hidden", !elsewhere);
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
        if ("guided" in this.root.dataset) {
          const waiting = this.root.querySelector("[data-count=waiting]");
          waiting.textContent = waiting.dataset.start = card ? cards.length - cards.indexOf(card) : 0;
        }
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
      if (!this.reasons.has(row)) this.reasons.set(row, this.server.get("why/", pairOf(row)));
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

    // After a page's last waiting row nothing is marked, so that one key too many decides nothing.
    advance() {
      const next = this.nextOpen();
      if (next) return this.show(this.card, next);
      if ("guided" in this.root.dataset) return; // the question ends when its tags are said to be complete
      if (this.mode === "queue") return this.skip();
      const rows = rowsOf(this.cards);
      const later = rows.slice(rows.indexOf(this.row) + 1).find(isOpen);
      this.restingAt = this.row;
      this.show(later ? cardOf(later) : this.card, later ?? null);
    }

    // Puts the server's version of a row in place, and keeps the host's form in step with it.
    update(row, html) {
      const fresh = parse(html).firstElementChild;
      row.replaceChildren(...fresh.childNodes);
      Object.assign(row.dataset, { state: fresh.dataset.state, latest: fresh.dataset.latest });
      this.reasons.delete(row);
      if (row === this.row) this.explain();
      if (this.mode === "panel") this.tellForm(row);
    }

    // The server sends these along, since they come and go with the decided tags.
    updateAncestors(step, fresh) {
      if (this.mode === "list") return;
      for (const [tag, html] of Object.entries(fresh)) {
        const row = rowsOf(step.card).find(({ dataset }) => dataset.tag === tag);
        const added = parse(html).firstElementChild;
        if (row && !step.rows.includes(row) && !["accepted", "rejected"].includes(row.dataset.state)) {
          if (row.dataset.state !== added.dataset.state) this.update(row, html);
        } else if (!row && added.dataset.state !== "none") {
          step.card.querySelector(".tagger-rows").append(added);
          if (this.mode === "panel") this.tellForm(added);
        }
      }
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
      const alerts = this.root.querySelector(".tagger-alerts");
      const notes = () => [...alerts.querySelectorAll(".is-no")];
      notes().find((other) => other.textContent === note.textContent)?.remove();
      alerts.append(note);
      this.showLatestNotices();
      return note;
    }

    showLatestNotices() {
      const notes = [...this.root.querySelectorAll(".tagger-alerts > .is-no")];
      notes.forEach((note, place) => (note.hidden = place < notes.length - MOST_NOTICES));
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

    click({ target, detail }) {
      // A double click's second half lands on whatever has moved under the pointer.
      if (detail > 1 && target.closest("[data-act]")) return;
      const action = target.closest("[data-act]")?.dataset.act;
      const note = target.closest(".tagger-alerts > *");
      if (note) {
        if (action === "reveal") this.show(cardOf(note.row), note.row);
        if (action) note.remove();
        return this.showLatestNotices();
      }
      const line = this.mode === "list" ? target.closest(".tagger-card") : null;
      const row = target.closest(".tagger-row") ?? rowsOf(line)[0];
      if (row) this.whenFree(() => this.show(cardOf(row), row));
      if (action) this.act(action);
      if (row) this.root.focus({ preventScroll: true }); // the clicked button is about to be replaced
    }

    act(action) {
      if (DECIDING.includes(action) && "readonly" in this.root.dataset) return;
      if (action === "complete" && this.mode === "list") return; // a list hides the question's other tags
      // The dialog opens at once, or the name that is typed into it would be taken for keys.
      if (action === "pick") return this.pick();
      this.whenFree(() => {
        if (this.card || action === "undo" || action === "back") this[action]();
        else this.refill();
      });
    }

    accept() {
      this.settle("accepted");
    }

    reject() {
      this.settle("rejected");
    }

    settle(state) {
      if (!this.row) return;
      this.decide(this.row, state);
      this.advance();
    }

    decide(row, state) {
      const { state: seen, latest } = row.dataset;
      this.send("decide/", { ...pairOf(row), state, seen, latest }, [row], () => state, row);
    }

    complete() {
      const rows = rowsOf(this.card).filter((row) => isOpen(row) || UNDECIDED.includes(row.dataset.state));
      const verdict = (state) => (LINKED.includes(state) ? "accepted" : "rejected");
      this.send("complete/", { key: this.card.dataset.key, seen: statesOf(rows) }, rows, verdict, this.row);
      this.restingAt = this.row;
      if (this.mode === "queue") this.skip();
      else this.show(this.card, null);
    }

    // Shows the rows as decided, and makes that so on the server. `cursor` is where an undo returns to.
    send(path, data, rows, verdict, cursor) {
      const step = { card: rows.length ? cardOf(rows[0]) : this.card, cursor, rows, open: rows.filter(isOpen) };
      const before = statesOf(rows);
      this.history.push(step);
      for (const row of rows) {
        row.dataset.state = verdict(row.dataset.state);
        delete row.dataset.open;
        this.lastStep.set(row, step);
      }
      this.inTurn(async () => {
        const { decision, error, rows: fresh = {} } = await this.server.post(this.root.dataset.url + path, data);
        step.decision = decision;
        for (const row of rows.filter((row) => this.lastStep.get(row) === step)) {
          if (fresh[row.dataset.tag]) this.update(row, fresh[row.dataset.tag]);
          else row.dataset.state = before[row.dataset.tag];
          if (error && row.dataset.state === before[row.dataset.tag]) row.toggleAttribute("data-open", step.open.includes(row));
        }
        this.updateAncestors(step, fresh);
        if (error) this.alert(error, rows.find((row) => row.dataset.state !== before[row.dataset.tag]) ?? rows[0]);
        else for (const row of step.open) this.tally(row, 1);
        step.hasFailed = Boolean(error);
      });
    }

    undo() {
      this.holdKeys(async () => {
        const step = this.history.at(-1);
        if (!step) return true;
        const request = { key: step.card.dataset.key, decision: step.decision, seen: statesOf(step.rows) };
        const { outage, error, rows } = step.decision ? await this.server.postOnce(`${this.root.dataset.url}undo/`, request) : {};
        this.notUndone?.remove();
        // The step stays on top, so that the next U tries the same one.
        if (outage || error === this.root.dataset.failed) return void (this.notUndone = this.alert(this.root.dataset.notUndone));
        this.history.pop();
        if (error) return void this.alert(error, step.rows[0]);
        for (const row of step.rows) if (rows?.[row.dataset.tag]) this.update(row, rows[row.dataset.tag]);
        this.updateAncestors(step, rows ?? {});
        for (const row of step.hasFailed ? [] : step.open) {
          row.toggleAttribute("data-open", true);
          this.tally(row, -1);
        }
        this.show(step.card, step.cursor);
        return true;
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
      const row = this.row ? rows[rows.indexOf(this.row) + distance] : rows.find((row) => row === this.restingAt) ?? rows[0];
      if (row) this.show(cardOf(row), row);
    }

    pick() {
      this.root.focus({ preventScroll: true }); // where the dialog returns the focus
      this.whenFree(() => this.card || this.back()); // past the last question, the tag is for that one
      this.picker.open();
    }

    // Adding leaves the cursor where it was, since the question's own suggestions still wait.
    async addTag(picked, add) {
      const [card, tag] = [this.card, await picked];
      if (!tag || !card) return void this.alert(this.root.dataset.noTag);
      add &&= !("readonly" in this.root.dataset);
      let row = rowsOf(card).find(({ dataset }) => dataset.tag === String(tag.id));
      if (!row) {
        const { rows, error } = await this.server.get("row/", { key: card.dataset.key, tag: tag.id });
        if (error) return void this.alert(error);
        row = card.querySelector(".tagger-rows").appendChild(parse(rows[tag.id]).firstElementChild);
        // Nobody has seen this row yet, so someone's rejection is shown before it can be overruled.
        add &&= row.dataset.state !== "rejected";
      }
      const wasMarked = row === this.row;
      if (add) this.decide(row, "accepted");
      if (add && wasMarked) this.advance();
      else if (!add) this.show(card, row);
      return true;
    }
  }

  document.querySelectorAll(".tagger-review").forEach((root) => new Desk(root));
}
