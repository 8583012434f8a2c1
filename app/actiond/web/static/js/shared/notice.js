// A line that says what is being waited for, or what went wrong.

import { fill, h } from "./dom.js";
import { inPlainWords } from "./wording.js";

/** One box for all of an answer's warnings, if it has any. */
export function warningBox(warnings) {
  return warnings.length > 0 && h("p", { className: "notice warning" }, warnings.map(inPlainWords).join("\n"));
}

export class Notice {
  constructor(element = h("p", { className: "notice", role: "status" })) {
    this.element = element;
  }

  /** `progress` is from 0 to 1, or left out when it is unknown. With `cancel` there is a button that calls it. */
  wait(text, progress, cancel) {
    if (this.element.className !== "notice waiting") {
      this.#show("waiting", h("span"), h("button", { type: "button" }, "Cancel"), h("progress"));
    }
    const [words, button, bar] = this.element.children;
    if (words.textContent !== text) words.textContent = bar.ariaLabel = text;
    Object.assign(button, { onclick: cancel, hidden: !cancel });
    if (progress) bar.value = progress;
    else bar.removeAttribute("value");
  }

  done(...content) {
    this.#show("done", content);
  }

  fail(...content) {
    this.#show("error", content);
  }

  /** Being aborted is no failure. */
  report(error) {
    if (error.name !== "AbortError") this.fail(error.message);
  }

  /** Bring a failure of what the user just did into view. */
  reveal() {
    if (this.element.matches(".error")) this.element.scrollIntoView({ block: "nearest" });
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
      this.reveal();
    } finally {
      if (control) control.disabled = false;
      if (control && document.activeElement === document.body) focused.focus({ preventScroll: true });
    }
  }

  #show(kind, ...content) {
    fill(this.element, content).className = `notice ${kind}`;
  }
}
