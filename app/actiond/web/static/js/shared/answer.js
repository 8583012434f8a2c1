// An answer as a headline, confidence bars and the people in it.

import { h, styled } from "./dom.js";
import { percent } from "./format.js";

export const NOTHING = "Nothing recognised";
const COLOURS = 6;

/** The nth colour of the palette, for a label or a person. */
export const colour = (n) => ({ "--colour": `var(--series-${n % COLOURS})` });

export function answerParts({ action, predictions, people, segments }) {
  const nobody = people?.length === 0;
  const nothing = segments?.length ? "Nothing that lasts throughout" : NOTHING;
  // An old result has only scores, which add up to 100 % whether or not anything is happening.
  const bars = predictions.filter(({ confidence }) => confidence != null || action).map(bar);
  return [
    h("h2", { className: action ? "action" : "action muted" }, action ?? (nobody ? "Nobody in view" : nothing)),
    !nobody && bars.length > 0 && [
      h("p", { className: "hint" }, "How likely each is to be happening"),
      h("ol", { className: action ? "bars" : "bars unsure", ariaLabel: "Confidence" }, bars),
    ],
    people?.length > 0 && h("ul", { className: "row people", ariaLabel: "People" }, people.map(person)),
  ];
}

/** Of a prediction, a segment or an event. */
export const sureness = ({ confidence, score }) => confidence ?? score;

function bar(prediction) {
  return h(
    "li",
    {},
    h("span", {}, prediction.label),
    styled(h("span", { className: "bar" }), { "--share": sureness(prediction) }),
    h("span", { className: "number" }, percent(sureness(prediction))),
  );
}

function person({ id, action }, position) {
  return styled(h("li", {}, `Person ${position + 1}: ${action ?? NOTHING.toLowerCase()}`), colour(id));
}
