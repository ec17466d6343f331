// Every page works without this file; it only saves reloads and scrolling.

// Fetch a question's tags until the tagger has been: often at first, then more and more rarely.
async function followTags(container) {
  let wait = 100;
  for (let marker; (marker = container.querySelector("[data-poll]")); wait = Math.min(wait * 1.3, 10000)) {
    await new Promise((resolve) => setTimeout(resolve, wait));
    const response = await fetch(marker.dataset.poll).catch(() => null);
    if (response?.status === 404) return;
    if (!response?.ok) continue;
    const fresh = document.createElement("div");
    fresh.innerHTML = await response.text();
    if (fresh.innerHTML.trim() !== container.innerHTML.trim()) container.replaceChildren(...fresh.childNodes);
  }
}

function mirror(slider) {
  const number = document.getElementById(slider.dataset.mirrors);
  slider.value = number.value || 50;
  slider.addEventListener("input", () => (number.value = slider.value));
  number.addEventListener("input", () => (slider.value = number.value));
}

// The list of tags gets a filter, and shows the chosen ones first.
function filterChoices(input) {
  const list = document.getElementById(input.dataset.filters);
  const labels = [...list.children];
  list.prepend(...labels.filter((label) => label.control.checked));
  input.hidden = false;
  input.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  input.addEventListener("input", () => {
    const wanted = input.value.trim().toLowerCase();
    for (const label of labels) {
      label.hidden = !label.control.checked && !label.textContent.toLowerCase().includes(wanted);
    }
  });
}

// The server copes with a form that comes twice, but the browser would drop the first answer's cookies.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (event.timeStamp - sentAt < 1000) event.preventDefault();
  else sentAt = event.timeStamp;
});

document.querySelectorAll("#tags").forEach(followTags);
document.querySelectorAll("[data-mirrors]").forEach(mirror);
document.querySelectorAll("[data-filters]").forEach(filterChoices);
