// How a fit went, and where to try the model.

import { h, styled } from "../shared/dom.js";
import { percent } from "../shared/format.js";
import { warningBox } from "../shared/notice.js";
import { pictureOf } from "./examples.js";

export function reportParts({ name, accuracy, confusion, recall, mistakes, warnings }, examples) {
  const measured = accuracy !== null;
  const kept = mistakes.filter(({ id }) => examples.some((example) => example.id === id));
  return [
    h("h2", {}, measured ? `${percent(accuracy)} right on held-out examples` : "Fitted, on too little to measure"),
    measured && h("div", { className: "scrolls", tabIndex: 0 }, confusionMatrix(confusion, recall)),
    kept.length > 0 && [
      h("h3", {}, "The clips that it got wrong"),
      h("ul", { className: "examples", ariaLabel: "Mistakes" }, kept.map((mistake) => mistakeTile(name, mistake))),
    ],
    warningBox(warnings),
  ];
}

export function tryParts(name) {
  const link = (view, text) => h("a", { className: "button", href: `#${view}?model=${name}` }, text);
  return [
    h("h2", {}, `Try ${name}`),
    h("div", { className: "row" }, link("classify", "On a video"), link("webcam", "On the webcam")),
  ];
}

function mistakeTile(model, { id, source, label, answer }) {
  const verdict = h("span", { className: "hint" }, `“${label}”, taken for “${answer}”`);
  return h("li", {}, pictureOf(model, id), h("span", {}, source), verdict);
}

function confusionMatrix(confusion, recall) {
  const rows = Object.entries(confusion).map(([truth, answers]) => [truth, new Map(Object.entries(answers))]);
  const labels = [...new Set([...Object.keys(confusion), ...rows.flatMap(([, answers]) => [...answers.keys()])])];
  const heading = (text) => h("th", { scope: "col" }, text);

  function row([truth, answers]) {
    const total = [...answers.values()].reduce((sum, count) => sum + count);
    const cell = (label) => {
      const count = answers.get(label) ?? 0;
      const className = label === truth ? "right" : "wrong";
      return styled(h("td", { className }, String(count)), { "--share": count / total });
    };
    return h("tr", {}, h("th", { scope: "row" }, truth), labels.map(cell), h("td", {}, percent(recall[truth])));
  }

  return h(
    "table",
    { className: "confusion" },
    h("caption", { className: "hint" }, "Each row is a true label, and each column what the model answered."),
    h("thead", {}, h("tr", {}, h("td"), labels.map(heading), heading("Found"))),
    h("tbody", {}, rows.map(row)),
  );
}
