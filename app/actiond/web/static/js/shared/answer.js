// An answer as a headline, score bars and the people in it.

import { h, styled } from "./dom.js";
import { percent } from "./format.js";

export const NOTHING = "Nothing recognised";
const COLOURS = 6;

/** The nth colour of the palette, for a label or a person. */
export const colour = (n) => ({ "--colour": `var(--series-${n % COLOURS})` });

export function answerParts({ action, predictions, people }) {
  const nobody = people?.length === 0;
  return [
    h("h2", { className: action ? "action" : "action muted" }, action ?? (nobody ? "Nobody in view" : NOTHING)),
    !action && !nobody && h("p", { className: "hint" }, "These are only the closest labels."),
    !nobody && h("ol", { className: action ? "bars" : "bars unsure", ariaLabel: "Scores" }, predictions.map(bar)),
    people?.length > 0 && h("ul", { className: "row people", ariaLabel: "People" }, people.map(person)),
  ];
}

function bar({ label, score }) {
  return h(
    "li",
    {},
    h("span", {}, label),
    styled(h("span", { className: "bar" }), { "--score": score }),
    h("span", { className: "number" }, percent(score)),
  );
}

function person({ id, action }, position) {
  return styled(h("li", {}, `Person ${position + 1}: ${action ?? NOTHING.toLowerCase()}`), colour(id));
}
