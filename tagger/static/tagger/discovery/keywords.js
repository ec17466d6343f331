// Asks for keywords without leaving the tag's form, so that unsaved edits stay.
"use strict";
{
  const POLL_MILLISECONDS = 1000;
  const section = document.querySelector(".tagger-expansion");
  const [seeds, button, answer] = ["input", "button", "[aria-live]"].map((part) => section.querySelector(part));
  let timer;

  async function load(request) {
    clearTimeout(timer);
    const response = await fetch(section.dataset.url, request).catch(() => null);
    if (response?.ok && !response.redirected) answer.innerHTML = await response.text();
    else answer.textContent = response?.status === 400 ? await response.text() : section.dataset.failed;
    waitForWorker();
  }

  function waitForWorker() {
    if (answer.querySelector("[data-tagger-again]")) timer = setTimeout(load, POLL_MILLISECONDS);
  }

  button.addEventListener("click", () => {
    const fields = { seeds: seeds.value, csrfmiddlewaretoken: seeds.form.elements.csrfmiddlewaretoken.value };
    load({ method: "POST", body: new URLSearchParams(fields) });
  });
  seeds.addEventListener("input", (event) => event.stopPropagation()); // seeds are no edit to preview
  seeds.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    button.click();
  });
  waitForWorker();
}
