// The dialog that asks for the API key.

import { $ } from "./dom.js";
import { Notice } from "./notice.js";

const dialog = $("#key-dialog");
const form = $("form", dialog);
const notice = new Notice($(".notice", dialog));
let asking = null;

/** Ask until `trade(key)` succeeds. Calls that are refused together share one question. */
export function askForKey(trade) {
  asking ??= new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      const key = form.elements.key.value.trim();
      form.reset();
      notice.attempt(async () => {
        await trade(key);
        asking = null;
        dialog.close();
        resolve();
      });
    };
    dialog.showModal();
  });
  return asking;
}

// Nothing works without the key, and not every browser honours `closedby`.
dialog.addEventListener("close", () => asking && dialog.showModal());
