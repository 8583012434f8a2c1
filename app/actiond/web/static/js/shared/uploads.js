// Sends files one after another. They outlast an outage and a change of task, and closing the page asks first.

import { callPatiently } from "./api.js";
import { counted } from "./format.js";
import { Notice } from "./notice.js";

export class Uploads {
  #queue = Promise.resolve();
  #batches = new Set();
  #failures = [];
  #left = 0;

  constructor(element) {
    this.notice = new Notice(element);
    addEventListener("beforeunload", (event) => this.busy && event.preventDefault());
  }

  get busy() {
    return this.#left > 0;
  }

  /** Settles once nothing is left to send. */
  async finished() {
    while (this.busy) await this.#queue;
  }

  /** Drop what has not been sent to `path` yet, or to anywhere. */
  cancel(path) {
    for (const batch of this.#batches) if (!path || batch.path === path) batch.cancelling.abort();
  }

  /**
   * Post each file to `path` with the fields `bodyOf(file)`, and call `onSent(answer, file)`. One bad file does not
   * stop the rest. At the end the notice names the failures, after `summary(answers)` if some were sent.
   */
  add(files, request) {
    if (!files.length) return this.notice.fail("There are no videos in that folder.");
    if (!this.busy) this.#failures = [];
    this.#left += files.length;
    const batch = { ...request, cancelling: new AbortController() };
    this.#batches.add(batch);
    this.#queue = this.#queue.then(() => this.#sendAll(files, batch)).finally(() => this.#batches.delete(batch));
  }

  async #sendAll(files, { path, bodyOf, onSent, summary, cancelling: { signal } }) {
    const answers = [];
    for (const file of files) {
      try {
        const answer = await this.#send(file, path, bodyOf(file), signal);
        answers.push(answer);
        await onSent(answer, file);
      } catch (error) {
        if (!signal.aborted) this.#failures.push(`${file.name}: ${error.message}`);
      }
      this.#left--;
    }
    const unsent = signal.aborted && `Cancelled, with ${counted(files.length - answers.length, "file")} not sent.`;
    const lines = [answers.length > 0 && summary?.(answers), unsent, ...this.#failures].filter(Boolean);
    if (this.#failures.length) this.notice.fail(lines.join("\n"));
    else this.notice.done(lines.join("\n"));
    this.notice.reveal();
  }

  #send(file, path, body, signal) {
    const show = (text, progress) => this.notice.wait(text, progress, () => this.cancel());
    const sending = () => `Sending ${file.name}${this.#left > 1 ? `, then ${this.#left - 1} more` : ""}…`;
    show(sending());
    return callPatiently("POST", path, {
      file,
      body,
      signal,
      headers: onlyOnce(),
      onProgress: (sent) => show(sending(), sent < 1 && sent),
      onWait: (text) => show(`${text}\n${file.name} is kept for as long as this page is open.`),
    });
  }
}

/** Headers that make a repeated request start no second job. */
export function onlyOnce() {
  return { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
}
