// A line that says what is being waited for, or what went wrong.

import { fill, h } from "./dom.js";

/** One box for all of an answer's warnings, if it has any. */
export function warningBox(warnings) {
  return warnings.length > 0 && h("p", { className: "notice warning" }, warnings.join("\n"));
}

export class Notice {
  constructor(element = h("p", { className: "notice", role: "status" })) {
    this.element = element;
  }

  /** `progress` is from 0 to 1, or left out when it is unknown. */
  wait(text, progress) {
    if (this.element.className !== "notice waiting" || this.element.textContent !== text) {
      this.#show("waiting", text, h("progress", { ariaLabel: text }));
    }
    if (progress) this.element.lastChild.value = progress;
  }

  done(...content) {
    this.#show("done", content);
  }

  fail(text) {
    this.#show("error", text);
  }

  /** Being aborted is no failure. */
  report(error) {
    if (error.name !== "AbortError") this.fail(error.message);
  }

  clear() {
    this.#show("");
  }

  /** Run `work` with `control` disabled, and show its error if it fails. */
  async attempt(work, control) {
    const focused = document.activeElement;
    this.clear();
    if (control) control.disabled = true;
    try {
      await work();
    } catch (error) {
      this.report(error);
    } finally {
      if (control) control.disabled = false;
      if (control && document.activeElement === document.body) focused.focus({ preventScroll: true });
    }
  }

  #show(kind, ...content) {
    fill(this.element, content).className = `notice ${kind}`;
  }
}
