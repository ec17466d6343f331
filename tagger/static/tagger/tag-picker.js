// The dialog that completes a tag's name.
"use strict";
window.TaggerTagPicker = class {
  // `search(text)` promises tags. `choose(tag, add)` gets a promise of the one that was picked, if any matches.
  constructor(dialog, search, choose) {
    Object.assign(this, { dialog, search, choose, tags: [], place: 0 });
    this.input = dialog.querySelector("input");
    this.list = dialog.querySelector("ul");
    this.input.addEventListener("input", () => this.#look());
    dialog.addEventListener("keydown", (event) => this.#press(event));
    dialog.addEventListener("click", ({ target }) => {
      const option = target.closest("li");
      const action = option ? "add" : target.closest("[data-pick]")?.dataset.pick;
      if (option) Object.assign(this, { place: [...this.list.children].indexOf(option), isPointed: true });
      if (action === "close" || target === dialog) dialog.close();
      else if (action) this.#finish(action === "add");
    });
  }

  open() {
    this.input.value = "";
    this.dialog.showModal();
    this.#look();
  }

  #look() {
    // With nothing typed, nothing is marked, so that a stray Enter picks no tag.
    this.place = this.input.value.trim() ? 0 : -1;
    this.isPointed = false;
    const looking = this.search(this.input.value);
    this.looking = looking;
    looking.then((tags) => {
      if (this.looking !== looking) return;
      if (this.isPointed) this.place = tags.findIndex(({ id }) => id === this.tags[this.place]?.id);
      this.tags = tags;
      this.list.replaceChildren(
        ...tags.map(({ name }) => Object.assign(document.createElement("li"), { textContent: name, role: "option" })),
      );
      this.#mark();
    });
  }

  #move(distance) {
    const count = this.tags.length || 1;
    this.place = (Math.max(this.place, distance < 0 ? 0 : -1) + distance + count) % count;
    this.isPointed = true;
    this.#mark();
  }

  #mark() {
    [...this.list.children].forEach((option, index) => (option.ariaSelected = String(index === this.place)));
  }

  #press(event) {
    event.stopPropagation();
    if (event.isComposing || event.target !== this.input) return;
    if (event.key === "ArrowDown") this.#move(1);
    else if (event.key === "ArrowUp") this.#move(-1);
    else if (event.key === "Enter") this.#finish(!event.shiftKey);
    else return;
    event.preventDefault();
  }

  // It closes at once, since a quick typist's next key is meant for the desk, and the names may be on their way.
  #finish(add) {
    const place = this.place;
    if (place < 0) return;
    this.dialog.close();
    // A name that was pointed at is one of those on the screen, which may be older than the last letter.
    this.choose(this.isPointed ? this.tags[place] : this.looking.then((tags) => tags[place]), add);
  }
};
