// Asks for keywords, or for the advisor's draft, without leaving the tag's form, so that unsaved edits stay.
"use strict";
for (const section of document.querySelectorAll(".tagger-expansion")) {
  const POLL_MILLISECONDS = 1000;
  const parts = ["input[type=text]", "button", "[aria-live]"];
  const [seeds, button, answer] = parts.map((part) => section.querySelector(part));
  const fields = button.form.elements;
  let timer;

  const load = async (request) => {
    clearTimeout(timer);
    const response = await fetch(section.dataset.url, request).catch(() => null);
    if (response?.ok && !response.redirected) answer.innerHTML = await response.text();
    else answer.textContent = response?.status === 400 ? await response.text() : section.dataset.failed;
    waitForWorker();
  };

  const waitForWorker = () => {
    if (answer.querySelector("[data-tagger-again]")) timer = setTimeout(load, POLL_MILLISECONDS);
  };

  button.addEventListener("click", () => {
    const sent = { seeds: seeds?.value ?? "", csrfmiddlewaretoken: fields.csrfmiddlewaretoken.value };
    load({ method: "POST", body: new URLSearchParams(sent) });
  });
  answer.addEventListener("click", ({ target }) => {
    if (!target.dataset.description) return;
    fields.description.value = target.dataset.description;
    fields.description.dispatchEvent(new Event("input", { bubbles: true }));
  });
  seeds?.addEventListener("input", (event) => event.stopPropagation()); // seeds are no edit to preview
  seeds?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    button.click();
  });
  waitForWorker();
}
