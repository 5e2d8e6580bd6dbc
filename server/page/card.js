// A card that makes calls, and shows the latest one's progress, error, timing and curl command.
import { asCurl, send } from "./api.js";

function milliseconds(time) {
  return `${time.toFixed(time < 10 ? 2 : 0)} ms`;
}

export class Card {
  #element;
  #latest = new AbortController();

  constructor(id) {
    this.#element = document.getElementById(id);
    this.#element.append(document.getElementById("call-footer").content.cloneNode(true));
    this.#part(".command button").addEventListener("click", () => this.#copy());
  }

  #part(selector) {
    return this.#element.querySelector(selector);
  }

  // Pages that come by plain HTTP from another machine have no navigator.clipboard.
  #copy() {
    getSelection().selectAllChildren(this.#part("code"));
    if (document.execCommand("copy")) this.#part(".command button").textContent = "Copied";
  }

  #setBusy(busy) {
    this.#element.ariaBusy = busy;
    this.#part("progress").hidden = !busy;
  }

  #showProgress(share) {
    if (share < 1) this.#part("progress").value = share;
    else this.#part("progress").removeAttribute("value");
    this.#part(".timing").textContent =
      share < 1 ? `Uploading, ${Math.round(100 * share)}%` : "Working…";
  }

  #showTiming({ total, ...stages }) {
    const parts = Object.entries(stages).map(([stage, time]) => `${stage} ${milliseconds(time)}`);
    parts.push(`round trip ${milliseconds(total)}`);
    this.#part(".timing").textContent = parts.join(" · ");
  }

  clear() {
    this.#latest.abort();
    this.#setBusy(false);
    for (const selector of [".result", ".error", ".command"]) this.#part(selector).hidden = true;
    this.#part(".timing").textContent = "";
  }

  // Ends any earlier call. `show` gets the reply's body, and a signal for calls that follow from it.
  async run(call, show) {
    this.#latest.abort();
    const { signal } = (this.#latest = new AbortController());
    this.#setBusy(true);
    this.#showProgress(0);
    this.#part(".error").hidden = true;
    try {
      const { body, timing } = await send(call, signal, (share) => this.#showProgress(share));
      await show(body, signal);
      signal.throwIfAborted();
      this.#part(".result").hidden = false;
      this.#showTiming(timing);
    } catch (error) {
      if (signal.aborted) return;
      this.clear();
      this.#part(".error").textContent = error.message;
      this.#part(".error").hidden = false;
    }
    this.#setBusy(false);
    this.#part("code").textContent = asCurl(call);
    this.#part(".command button").textContent = "Copy";
    this.#part(".command").hidden = false;
  }
}
