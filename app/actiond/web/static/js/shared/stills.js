// A tile's picture, which may have a box on it and a clip behind it, and the dialog that plays the clip.

import { urlOf } from "./api.js";
import { drawAreas } from "./areas.js";
import { $, h, shape } from "./dom.js";
import { Notice } from "./notice.js";
import { inPlainWords } from "./wording.js";

const dialog = $("#clip-dialog");
const video = $("video", dialog);
const notice = new Notice($(".notice", dialog));

/** `link` is a path that the API gave. It is absolute if the server knows its public address, which may not be ours. */
export function linkOf(link) {
  return urlOf(link.replace(/^https?:.*?(?=\/(videos|events)\/)/, "")).href;
}

export function stillParts(link, alt, box) {
  const picture = h("img", { src: linkOf(link), alt, loading: "lazy" });
  const overlay = box && shape("svg", { class: "areas", "aria-hidden": true });
  if (box) picture.onload = () => drawAreas(overlay, [{ area: box }], picture.naturalWidth, picture.naturalHeight);
  return [picture, overlay];
}

export function playButton(title, link) {
  return h("button", { className: "play", ariaLabel: `Play ${title}`, onclick: () => play(title, link) });
}

function play(title, link) {
  $("#clip-title").textContent = title;
  video.src = $("[download]", dialog).href = linkOf(link);
  notice.wait("Cutting the clip…");
  dialog.showModal();
}

/** A video element does not tell why it was refused. */
async function explain() {
  const answer = await fetch(video.src, { headers: { Range: "bytes=0-0" } }).catch(() => null);
  const problem = await answer?.json().catch(() => null);
  notice.fail(problem?.detail ? inPlainWords(problem.detail) : "The clip cannot be played here.");
}

video.addEventListener("loadeddata", () => notice.clear());
video.addEventListener("error", explain);
dialog.addEventListener("close", () => {
  video.removeAttribute("src");
  video.load();
});
