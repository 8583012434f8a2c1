// What the page knows about models, and the fields that choose one.

import { remember } from "./address.js";
import { getAll } from "./api.js";
import { $, setOptions } from "./dom.js";
import { parseLabels } from "./format.js";

export const BACKGROUND = "none";
export const DEFAULT_MODEL = "vtn";
const FIELDS = ["model", "labels", "sensitivity"];
const FEW_LABELS = 8;

export class ModelPicker {
  #models = [];
  #fields;
  #hint;
  #first;
  #chosen;

  /** Fills the `.picker` in `form`. `first` is chosen by default. With a `view`, choices are kept in its address. */
  constructor(form, { view, first = DEFAULT_MODEL }) {
    const root = $(".picker", form);
    root.append($("#picker").content.cloneNode(true));
    this.#fields = form.elements;
    this.#hint = $("p", root);
    this.#first = this.#chosen = first;
    this.#fields.model.addEventListener("change", () => {
      this.#chosen = this.#fields.model.value;
      this.#show();
    });
    if (view) root.addEventListener("change", () => remember(view, this.typed));
  }

  /** Fill the fields from what `typed` once gave, and list the models. */
  async restore(parameters) {
    const { labels, sensitivity } = this.#fields;
    this.#chosen = parameters.get("model") ?? this.#first;
    labels.value = parameters.get("labels") ?? "";
    sensitivity.value = parameters.get("sensitivity") ?? sensitivity.defaultValue;
    await this.#refresh();
  }

  get typed() {
    const changed = (name) => this.#fields[name].value !== this.#fields[name].defaultValue;
    return Object.fromEntries(FIELDS.map((name) => [name, changed(name) ? this.#fields[name].value : null]));
  }

  /** Undefined if it has been deleted. */
  get model() {
    return this.#models.find((model) => model.name === this.#chosen);
  }

  /** As the API takes them. */
  get options() {
    const { labels, sensitivity } = this.#fields;
    return {
      model: this.#chosen,
      labels: this.model?.reads_text === false ? null : parseLabels(labels.value),
      sensitivity: sensitivity.valueAsNumber,
    };
  }

  /** `options`, once it is known that the model is still there. */
  async checkedOptions() {
    await this.#refresh();
    if (!this.model) throw new Error(this.#hint.textContent);
    return this.options;
  }

  async #refresh() {
    this.#models = (await getAll("/models")).filter((model) => model.sampling); // an unfitted one has none
    this.#models.sort((a, b) => (b.name === this.#first) - (a.name === this.#first) || a.taught - b.taught);
    this.#show();
  }

  #show() {
    const { model } = this;
    const choices = this.#models.map(({ name, taught }) => [name, taught ? `${name} (taught)` : name]);
    if (!model) choices.unshift([this.#chosen, `${this.#chosen} (deleted)`]);
    setOptions(this.#fields.model, choices, this.#chosen);
    this.#hint.textContent = model ? describe(model) : `The model ${this.#chosen} is gone. Choose another.`;
    this.#hint.classList.toggle("bad", !model);
    this.#fields.labels.closest("label").hidden = !model?.reads_text;
    const examples = model?.labels.length <= FEW_LABELS ? model.labels : ["walking", "sitting down"];
    this.#fields.labels.placeholder = `Optional: ${[...examples, "climbing a fence"].join(", ")}`;
  }
}

function describe({ description, installed, outdated }) {
  const notes = [
    !installed && "Its first use downloads and builds it.",
    outdated && "Its examples have changed since its fit.",
  ];
  return [description, ...notes].filter(Boolean).join(" ");
}
