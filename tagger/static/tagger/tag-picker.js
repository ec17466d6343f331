// The dialog that completes a tag's name.
"use strict";
window.TaggerTagPicker = class {
  // `search(text)` promises tags. `choose(tag, add)` hears of the one that was picked.
  constructor(dialog, search, choose) {
    Object.assign(this, { dialog, search, choose, tags: [], place: 0 });
    this.input = dialog.querySelector("input");
    this.list = dialog.querySelector("ul");
    this.input.addEventListener("input", () => this.#look());
    dialog.addEventListener("keydown", (event) => this.#press(event));
    dialog.addEventListener("click", ({ target }) => {
      const option = target.closest("li");
      const action = option ? "add" : target.closest("[data-pick]")?.dataset.pick;
      if (option) this.place = [...this.list.children].indexOf(option);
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
    const looking = this.search(this.input.value).then((tags) => {
      if (this.looking !== looking) return;
      this.tags = tags;
      this.list.replaceChildren(
        ...tags.map(({ name }) => Object.assign(document.createElement("li"), { textContent: name, role: "option" })),
      );
      this.#mark(0);
    });
    this.looking = looking;
  }

  #mark(place) {
    this.place = (place + this.tags.length) % (this.tags.length || 1);
    [...this.list.children].forEach((option, index) => (option.ariaSelected = String(index === this.place)));
  }

  #press(event) {
    event.stopPropagation();
    if (event.isComposing || event.target !== this.input) return;
    if (event.key === "ArrowDown") this.#mark(this.place + 1);
    else if (event.key === "ArrowUp") this.#mark(this.place - 1);
    else if (event.key === "Enter") this.#finish(!event.shiftKey);
    else return;
    event.preventDefault();
  }

  // A quick typist presses Enter before the names for the last letter have come.
  async #finish(add) {
    await this.looking;
    const tag = this.tags[this.place];
    if (!tag || !this.dialog.open) return;
    this.dialog.close();
    this.choose(tag, add);
  }
};
