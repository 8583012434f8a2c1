// Numbers and lists as people read and type them.

export const percent = (fraction) => `${Math.round(100 * fraction)}%`;

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** A position in a video: 1:05, or 1:01:05. */
export function clock(seconds) {
  const whole = Math.round(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const two = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

export const duration = (seconds) => (seconds < 60 ? `${Number(seconds.toFixed(1))} s` : clock(seconds));

const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const LIST = new Intl.ListFormat("en");

export const dated = (time) => DATE.format(new Date(time));

export const listed = (names) => LIST.format(names);

/** Those of `parts` that are there, on one line. */
export const facts = (...parts) => parts.filter(Boolean).join(" · ");

/** Equal for labels that the server takes for one. */
export const labelKey = (label) => label.replaceAll("_", " ").normalize("NFKC").trim().toLowerCase();

/** Labels between commas or line breaks; null if there are none. */
export function parseLabels(text) {
  const labels = text.split(/[,\n]/).map((label) => label.trim()).filter(Boolean);
  return labels.length ? labels : null;
}
