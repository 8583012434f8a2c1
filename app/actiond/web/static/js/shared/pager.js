// One page of a long list, and the buttons that turn it.

import { call } from "./api.js";
import { fill, h } from "./dom.js";

const PAGE_SIZE = 24;
/** A server that hangs must not look as if all were well. */
const PATIENCE_MS = 20_000;

export class Pager {
  #cursors = [];
  #next = null;
  #loading = null;

  constructor(row, path, [backText, onwardText], onTurn) {
    const turn = (move) => () => {
      move();
      this.back.disabled = this.onward.disabled = true;
      onTurn();
    };
    this.back = h("button", { onclick: turn(() => this.#cursors.pop()) }, backText);
    this.onward = h("button", { onclick: turn(() => this.#cursors.push(this.#next)) }, onwardText);
    this.path = path;
    this.row = fill(row, this.back, this.onward);
    row.hidden = true;
  }

  rewind() {
    this.#cursors = [];
  }

  /** The current page's items. A load aborts the one before it, whose answer would be out of date. */
  async load(filter) {
    this.#loading?.abort();
    this.#loading = new AbortController();
    const query = { ...filter, limit: PAGE_SIZE, cursor: this.#cursors.at(-1) };
    const { signal } = this.#loading;
    const { items, next } = await call("GET", this.path, { query, signal, timeoutMs: PATIENCE_MS });
    this.#next = next;
    this.back.disabled = !this.#cursors.length;
    this.onward.disabled = !next;
    this.row.hidden = this.back.disabled && this.onward.disabled;
    return items;
  }
}
