// Conveniences only: every page works without this script.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function moveAmongRows(step) {
  const rows = all("[data-row]");
  rows[Math.max(rows.indexOf(document.activeElement) + step, 0)]?.focus();
}

function onKey(event) {
  const field = event.target.closest("input, select, textarea");
  if (field && event.key === "Enter" && (event.ctrlKey || event.metaKey)) return field.form.requestSubmit();
  if (event.key === "Escape") {
    all(".menu").forEach((menu) => (menu.open = false));
    return field?.blur();
  }
  if (field || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "j" || event.key === "k") return moveAmongRows(event.key === "j" ? 1 : -1);
  const target = all("[data-key]").find((each) => each.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  if (target.href) target.click();
  else target.focus();
}
document.addEventListener("keydown", onKey);

// A filter applies at once when picked by pointer. Arrow keys change it at each step, so they wait for Apply.
for (const form of all(".filters")) {
  let byKeyboard = false;
  form.addEventListener("keydown", () => (byKeyboard = true));
  form.addEventListener("pointerdown", () => (byKeyboard = false));
  form.addEventListener("change", () => byKeyboard || form.requestSubmit());
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
}

all("[data-print]").forEach((button) => button.addEventListener("click", () => print()));

for (const input of all("[data-most-bytes]")) {
  input.addEventListener("change", () => {
    const bytes = [...input.files].reduce((sum, file) => sum + file.size, 0);
    input.setCustomValidity(bytes > input.dataset.mostBytes ? input.dataset.tooLarge : "");
  });
}

// A second click must not add a note or an upload twice, and a note must not be lost by leaving.
for (const form of all("form[method=post]")) {
  let sent = false;
  addEventListener("pageshow", () => (sent = false));
  form.addEventListener("submit", (event) => {
    if (sent) event.preventDefault();
    sent = true;
    all("[data-busy]", form).forEach((button) => (button.textContent = button.dataset.busy));
  });
  addEventListener("beforeunload", (event) => !sent && form.elements.note?.value.trim() && event.preventDefault());
}

// A draft waits in this tab until the history shows it, so a save that the app never got loses nothing.
for (const box of all("textarea[name=note]")) {
  const key = `note ${new URLSearchParams(location.search).get("id")}`;
  const draft = sessionStorage.getItem(key) ?? "";
  if (all(".history .note").some((note) => note.textContent.trim() === draft.trim())) sessionStorage.removeItem(key);
  else box.value ||= draft;
  const keep = () => sessionStorage.setItem(key, box.value);
  box.addEventListener("input", keep);
  if (box.value) keep(); // It may have been typed before this script had loaded.
}

async function fillInReasons() {
  const places = new Map(all("[data-reasons-of]").map((place) => [place.dataset.reasonsOf, place]));
  if (!places.size) return;
  const address = new URL(document.querySelector("[data-reasons-from]").dataset.reasonsFrom, location);
  for (const id of places.keys()) address.searchParams.append("id", id);
  const reply = await fetch(address);
  if (!reply.ok) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const found of all("[data-reasons-of]", page)) places.get(found.dataset.reasonsOf)?.replaceWith(found);
}
// If they cannot be had, each row still says where to find them.
fillInReasons().catch(() => {});
