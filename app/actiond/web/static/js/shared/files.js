// Files that the user chooses or drops.

/** Call `take(files)` for files chosen with `input`, or dropped anywhere on the page while it is shown. */
export function onFiles(input, take) {
  const zone = input.closest(".drop");
  const isOurs = (event) => event.dataTransfer.types.includes("Files") && !input.closest("section").hidden;

  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = ""; // so that choosing the same file again is a change
    if (files.length) take(files);
  });
  addEventListener("dragover", (event) => {
    if (!isOurs(event)) return;
    event.preventDefault();
    zone.classList.add("over");
  });
  addEventListener("dragleave", () => zone.classList.remove("over"));
  addEventListener("drop", (event) => {
    if (!isOurs(event)) return;
    event.preventDefault();
    zone.classList.remove("over");
    if (event.dataTransfer.files.length && !input.matches(":disabled")) take([...event.dataTransfer.files]);
  });
}
