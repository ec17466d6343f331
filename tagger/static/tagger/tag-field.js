// Reads and sets one tag in a form's own tag field: checkboxes, a select, or a text of names or ids.
"use strict";
window.TaggerTagField = class {
  constructor(form, name) {
    Object.assign(this, { form, name });
  }

  // Looked up each time, since the admin's scripts replace a field after the page has loaded.
  get controls() {
    return [...(this.form?.querySelectorAll(`[name="${CSS.escape(this.name)}"]`) ?? [])];
  }

  get first() {
    return this.form?.querySelector(`[name="${CSS.escape(this.name)}"]`);
  }

  get holdsNames() {
    return !this.isUsable || (this.first.type !== "checkbox" && !this.first.options);
  }

  // The ids of the tags that are set. In a text of names, only those among the `known` tags.
  ids(known) {
    if (!this.isUsable) return [];
    if (this.holdsNames) return [...new Set(known.filter((tag) => this.has(tag)).map(({ id }) => id))];
    const ticked = this.first.options ? [...this.first.selectedOptions] : this.controls.filter((box) => box.checked);
    return ticked.map(({ value }) => value);
  }

  // The admin's two-box selector keeps its choices in a cache of its own.
  get isUsable() {
    return Boolean(this.first) && !this.first.disabled && !this.first.matches(".filtered");
  }

  has(tag) {
    if (this.first.type === "checkbox") return Boolean(this.#box(tag)?.checked);
    if (this.first.options) return Boolean(this.#option(tag)?.selected);
    return this.#words().includes(this.#word(tag));
  }

  // The tag's own checkbox or option, if it has one.
  control(tag) {
    return this.first?.options ? this.#option(tag) : this.#box(tag);
  }

  offers(tag) {
    return this.first.type !== "checkbox" || Boolean(this.#box(tag));
  }

  set(tag, on) {
    let changed = this.first;
    if (this.first.type === "checkbox") {
      changed = this.#box(tag);
      if (!changed) return;
      changed.checked = on;
    } else if (this.first.options) {
      (this.#option(tag) ?? this.first.appendChild(new Option(tag.name, tag.id))).selected = on;
    } else {
      const words = this.#words().filter((word) => word !== this.#word(tag));
      if (on) words.push(this.#word(tag));
      this.first.value = words.map((word) => (/[ ,]/.test(word) ? `"${word}"` : word)).join(", ");
    }
    changed.dispatchEvent(new Event("change", { bubbles: true }));
  }

  #box(tag) {
    return this.controls.find((box) => box.type === "checkbox" && box.value === tag.id);
  }

  #option(tag) {
    return [...this.first.options].find((option) => option.value === tag.id);
  }

  #word(tag) {
    return this.first.matches(".vManyToManyRawIdAdminField") ? tag.id : tag.name;
  }

  // As django-taggit reads them: quotes hold a name together, and spaces divide only where no comma does.
  #words() {
    const text = this.first.value;
    const pattern = text.replace(/"[^"]*"/g, "").includes(",") ? /\s*"[^"]*"|[^,"]+/g : /"[^"]*"|[^\s"]+/g;
    return (text.match(pattern) ?? []).map((word) => word.trim().replace(/^"|"$/g, "")).filter(Boolean);
  }
};
