// What the page knows about models, and the fields that choose one.

import { getAll } from "./api.js";
import { $, setOptions } from "./dom.js";
import { parseLabels } from "./format.js";

const DEFAULT_MODEL = "vtn";

/** The models that can be taught on, and what each looks at. */
export const BASES = new Map([
  ["vtn", "The whole scene (vtn)"],
  ["skeleton-gcn", "Body poses alone (skeleton-gcn)"],
]);

export const BACKGROUND = "none";

export class ModelPicker {
  #models = [];
  #fields;
  #hint;
  #wanted;

  /** Fills the `.picker` in `form`. */
  constructor(form) {
    const root = $(".picker", form);
    root.append($("#picker").content.cloneNode(true));
    this.#fields = form.elements;
    this.#hint = $("p", root);
    this.#fields.model.addEventListener("change", () => this.#describe());
  }

  /** List the models again, and select `wanted`. Call it before reading `options`, which depend on the list. */
  async refresh(wanted) {
    this.#wanted = wanted ?? this.#wanted; // for whichever of two calls is answered first
    this.#models = (await getAll("/models")).filter((model) => model.sampling); // an unfitted one has none
    this.#models.sort((a, b) => (b.name === DEFAULT_MODEL) - (a.name === DEFAULT_MODEL) || a.taught - b.taught);
    const choices = this.#models.map(({ name, taught }) => [name, taught ? `${name} (taught)` : name]);
    setOptions(this.#fields.model, choices, this.#wanted);
    this.#wanted = undefined;
    this.#describe();
  }

  get model() {
    return this.#models.find((model) => model.name === this.#fields.model.value);
  }

  /** As the API takes them. */
  get options() {
    const { model, labels, sensitivity } = this.#fields;
    return {
      model: model.value,
      labels: this.model?.reads_text ? parseLabels(labels.value) : null,
      sensitivity: sensitivity.valueAsNumber,
    };
  }

  #describe() {
    const { description, installed, reads_text } = this.model;
    this.#hint.textContent = installed ? description : `${description} Its first use downloads and builds it.`;
    this.#fields.labels.closest("label").hidden = !reads_text;
  }
}
