// Reloads the page once the notice of a running job has gone, to show its result.
"use strict";
for (const notice of document.querySelectorAll("[data-tagger-work]")) {
  new MutationObserver(() => notice.childElementCount || location.reload()).observe(notice, { childList: true });
}
