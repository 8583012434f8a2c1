// Building and updating elements. Strings always become text, never markup.

const DOUBLE_CLICK_MS = 400;

export const $ = (selector, root = document) => root.querySelector(selector);

/** An element with these DOM properties and children. */
export function h(tag, properties = {}, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

/** An SVG element with these attributes and children. */
export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

/** Replace an element's children. Lists are flattened, and anything falsy is left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** As `fill`, but it leaves alone what would not change, so that refreshing disturbs no selection or focus. */
export function refill(element, ...children) {
  const wanted = fill(element.cloneNode(), children);
  return wanted.isEqualNode(element) ? element : fill(element, [...wanted.childNodes]);
}

/** Set CSS properties through the object model, since the security policy forbids `style` attributes. */
export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
  return element;
}

/** Offer `[value, text]` pairs, and select `wanted` or else the first. */
export function setOptions(select, pairs, wanted = select.value) {
  const options = pairs.map(([value, text]) => new Option(text, value, false, value === wanted));
  const unchanged = options.length === select.length && options.every((option, n) => option.isEqualNode(select[n]));
  if (!unchanged) fill(select, options);
  else if (options.length) select.selectedIndex = Math.max(options.findIndex((option) => option.selected), 0);
}

/** A button in a tile or a row, whose name for screen readers also says what it acts on. */
export function buttonFor(subject, text, onclick, className = "") {
  return h("button", { type: "button", onclick, className, ariaLabel: `${text}: ${subject}` }, text);
}

/** A click handler that takes a double click, or a double tap, for one. Not every device counts clicks. */
export function singleClick(handle) {
  let lastMs = -Infinity;
  return ({ detail, timeStamp }) => {
    const isSecond = detail > 1 || timeStamp - lastMs < DOUBLE_CLICK_MS;
    lastMs = timeStamp;
    if (!isSecond) handle();
  };
}

export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

/** On a phone, a task's output lies below its form. */
export function reveal(element) {
  if (element.getBoundingClientRect().top > innerHeight / 2) element.scrollIntoView();
}

/**
 * A function that makes `list` show some items. `create(item)` gives `{element, update(item)}`, which is kept for as
 * long as the item's key is, so that refreshing disturbs neither focus nor typing.
 */
export function keyedList(list, keyOf, create) {
  let rows = new Map();
  return (items) => {
    const kept = new Map(items.map((item) => [keyOf(item), rows.get(keyOf(item)) ?? create(item)]));
    for (const [key, row] of rows) if (!kept.has(key)) row.element.remove();
    rows = kept;
    items.forEach((item, position) => {
      const { element, update } = rows.get(keyOf(item));
      if (list.children[position] !== element) list.insertBefore(element, list.children[position] ?? null);
      update?.(item);
    });
  };
}
