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

// Forms are drawn with autocomplete="off", so that Back fills in nothing old. A page kept whole is as old.
addEventListener("pageshow", (event) => event.persisted && location.reload());

let lastInput;
for (const kind of ["keydown", "pointerdown"]) addEventListener(kind, () => (lastInput = kind), true);

// A filter applies at once when picked by pointer. Arrow keys change it at each step, so they wait for Apply.
for (const form of all(".filters")) {
  form.addEventListener("change", () => lastInput === "keydown" || form.requestSubmit());
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
}

// The keyboard keeps its place among the rows after Back, and among the filters after one is applied.
function keepPlace() {
  const places = all("[data-row], .filters select, .filters button");
  const nameOf = (place) => place.getAttribute("href") ?? place.name;
  const here = `place ${location.pathname}${location.search}`;
  const isReturn = performance.getEntriesByType("navigation")[0].type !== "navigate";
  const name = sessionStorage.getItem(isReturn ? here : "filter");
  sessionStorage.removeItem("filter");
  places.find((place) => nameOf(place) === name)?.focus();

  function remember(key) {
    const place = document.activeElement;
    // A menu that has the keyboard takes j and k as its own, which someone who clicked it does not expect.
    if (places.includes(place) && (place.href || lastInput !== "pointerdown")) sessionStorage.setItem(key, nameOf(place));
    else sessionStorage.removeItem(key);
  }
  addEventListener("pagehide", () => remember(here));
  document.querySelector(".filters")?.addEventListener("submit", () => remember("filter"));
}
keepPlace();

all("[data-print]").forEach((button) => button.addEventListener("click", () => print()));

for (const input of all("[data-most-bytes]")) {
  input.addEventListener("change", () => {
    const bytes = [...input.files].reduce((sum, file) => sum + file.size, 0);
    input.setCustomValidity(bytes > input.dataset.mostBytes ? input.dataset.tooLarge : "");
  });
}

// Files can be dropped anywhere on the page. Elsewhere than on the input, a browser would open them instead.
for (const zone of all(".drop")) {
  const input = zone.querySelector("input");
  for (const kind of ["dragover", "dragleave", "drop"]) {
    addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("is-over", kind === "dragover");
      if (kind !== "drop") return;
      input.files = event.dataTransfer.files;
      input.dispatchEvent(new Event("change"));
    });
  }
}

// A second click must not add a note or an upload twice.
const sent = new Set();
for (const form of all("form[method=post]")) {
  form.addEventListener("submit", (event) => {
    if (sent.has(form)) event.preventDefault();
    sent.add(form);
    all("[data-busy]", form).forEach((button) => (button.textContent = button.dataset.busy));
  });
}

// A field is changed if it differs from its hidden `seen_` twin or, lacking one, holds any text.
const isChanged = (form) =>
  all("input:not([type=hidden]), select, textarea", form).some(
    ({ name, value }) => value.trim() !== (form.elements[`seen_${name}`]?.value ?? ""),
  );
addEventListener("beforeunload", (event) => {
  if (!all("[data-case], #outcome form").some((form) => !sent.has(form) && isChanged(form))) return;
  event.preventDefault();
  // Someone who chooses to stay has sent nothing, and must be able to save again.
  sent.clear();
});

// Previous and Next save a changed case on the way. Any other way out asks first.
for (const form of all("[data-case]")) {
  const fields = form.elements;
  for (const refusal of all(".refusal")) {
    // It is the reply to a POST, which reload would offer to send again and Back could not show.
    history.replaceState(null, "", form.action);
    // Focus alone does not scroll to a message that is partly in view.
    refusal.parentElement.scrollIntoView();
  }
  // Otherwise n would pick New from the menu.
  fields.status.addEventListener("change", () => lastInput === "pointerdown" && fields.status.blur());
  for (const link of all("[data-neighbour]")) {
    const { title, neighbour } = link.dataset;
    const relabel = () => (link.textContent = isChanged(form) ? `Save and ${title.toLowerCase()}` : title);
    form.addEventListener("input", relabel);
    addEventListener("pageshow", relabel);
    link.addEventListener("click", (event) => {
      if (!isChanged(form) || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      fields.then.value = neighbour;
      form.requestSubmit();
    });
  }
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

async function fetchPage(address) {
  const reply = await fetch(address);
  if (!reply.ok) throw new Error(reply.statusText);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

// Only what has changed is replaced, so that a search being typed is left alone.
async function followProgress() {
  const progress = document.getElementById("progress");
  while (progress?.isConnected) {
    await new Promise((resume) => setTimeout(resume, 700));
    const page = await fetchPage(location.href);
    const now = page.getElementById("progress");
    if (now) progress.replaceChildren(...now.childNodes);
    else document.querySelector("main").replaceWith(...all(".banner, main", page));
    document.title = page.title;
  }
}
followProgress().catch(() => {
  document.getElementById("progress").textContent = "The upload was deleted, or the app has stopped. Reload this page.";
});

async function fillInReasons() {
  const places = new Map(all("[data-reasons-of]").map((place) => [place.dataset.reasonsOf, place]));
  if (!places.size) return;
  const address = new URL(document.querySelector("[data-reasons-from]").dataset.reasonsFrom, location);
  for (const id of places.keys()) address.searchParams.append("id", id);
  const page = await fetchPage(address);
  for (const found of all("[data-reasons-of]", page)) places.get(found.dataset.reasonsOf)?.replaceWith(found);
}
// If they cannot be had, each row still says where to find them.
fillInReasons().catch(() => {});
