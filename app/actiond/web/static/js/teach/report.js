// How a fit went, and where to try the model.

import { h, styled } from "../shared/dom.js";
import { percent } from "../shared/format.js";
import { warningBox } from "../shared/notice.js";

export function reportParts({ accuracy, confusion, recall, warnings }) {
  const measured = accuracy !== null;
  return [
    h("h2", {}, measured ? `${percent(accuracy)} right on held-out examples` : "Fitted, on too little to measure"),
    measured && h("div", { className: "scrolls", tabIndex: 0 }, confusionMatrix(confusion, recall)),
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
    h("thead", {}, h("tr", {}, h("td"), labels.map(heading), heading("Recall"))),
    h("tbody", {}, rows.map(row)),
  );
}
