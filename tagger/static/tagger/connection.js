// The review desk's requests. Every one is safe to send twice, so through an outage they wait and try again.
"use strict";
window.TaggerConnection = class {
  static RETRY_MILLISECONDS = 1500;

  // `root` has the address, the CSRF token and the user, and a [data-outage] notice for each kind of outage.
  constructor(root) {
    this.root = root;
    this.outage = "";
  }

  get(path, query) {
    return this.#persist(() => this.#send(`${this.root.dataset.url}${path}?${new URLSearchParams(query)}`));
  }

  post(url, data) {
    let tries = 0;
    return this.#persist(() => this.postOnce(url, { ...data, again: tries++ > 0 }));
  }

  // Answers `{outage}` where the request may not have arrived.
  async postOnce(url, data) {
    const send = () => {
      const headers = { "Content-Type": "application/json", "X-CSRFToken": this.root.dataset.csrf };
      return this.#send(url, { method: "POST", headers, body: JSON.stringify(data) });
    };
    const answer = await send();
    if (!answer.isForbidden) return answer;
    // Signing in again has changed the token. Someone else's sign-in must not send this person's decisions.
    const { csrf, user, outage } = await this.#send(`${this.root.dataset.url}session/`);
    if (user !== this.root.dataset.user) return { outage: outage ?? "signed-out" };
    this.root.dataset.csrf = csrf;
    return send();
  }

  async #persist(request) {
    for (;;) {
      const answer = await request();
      this.outage = answer.outage ?? "";
      for (const notice of this.root.querySelectorAll("[data-outage]")) notice.hidden = notice.dataset.outage !== this.outage;
      if (!this.outage) return answer;
      await new Promise((resolve) => setTimeout(resolve, TaggerConnection.RETRY_MILLISECONDS));
    }
  }

  async #send(url, options) {
    try {
      const response = await fetch(url, { ...options, redirect: "manual" });
      if (response.type === "opaqueredirect") return { outage: "signed-out" };
      if ([502, 503, 504].includes(response.status)) return { outage: "offline" };
      if (response.headers.get("Content-Type")?.includes("json")) return await response.json();
      return { error: this.root.dataset.failed, isForbidden: response.status === 403 };
    } catch {
      return { outage: "offline" };
    }
  }
};
