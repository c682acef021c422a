// What a page shows must follow from its form: no sample is drawn, and no referral sent, on stale choices.
(() => {
  const choices = document.querySelector("#choices");
  const draw = document.querySelector("#proposal form");
  choices?.addEventListener("input", () => {
    if (!draw) return;
    draw.querySelector("button").disabled = true;
    draw.querySelector("[role=status]").textContent = "Update the proposal first.";
  });

  const form = document.querySelector("#statement");
  if (!form) return;
  // A draft waits in this tab until the case has it. It keeps its revision, so it overwrites nothing unseen.
  const key = `statement ${new URLSearchParams(location.search).get("id")} ${form.elements.evidence.value}`;
  const fields = [...form.querySelectorAll("input:not([type=hidden]), textarea")];
  const property = (field) => (field.type === "checkbox" ? "checked" : "value");
  const values = () => fields.map((field) => field[property(field)]);
  const asText = (list) => JSON.stringify(list.map((value) => String(value).trim()));
  const shown = asText(values());
  const isRefused = document.querySelector("[role=alert]") !== null;

  let isUnsaved = false;

  function keep() {
    const isChanged = isRefused || asText(values()) !== shown;
    if (isChanged) sessionStorage.setItem(key, JSON.stringify({ values: values(), revision: form.elements.revision.value }));
    else sessionStorage.removeItem(key);
    form.querySelector("[role=status]").textContent = isChanged ? "Not saved, and not yet in the document." : "";
    for (const other of document.querySelectorAll("#downloads, .drafting form:not(#statement)")) other.inert = isChanged;
    isUnsaved = isChanged;
  }

  const draft = JSON.parse(sessionStorage.getItem(key));
  if (draft && !isRefused && asText(draft.values) !== shown) {
    fields.forEach((field, place) => (field[property(field)] = draft.values[place]));
    form.elements.revision.value = draft.revision;
  }
  keep();
  form.addEventListener("input", keep);
  form.addEventListener("submit", () => (isUnsaved = false));
  addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
})();

// A case's dollars have their own form, so what is typed there must outlast a save of the case beside it.
(() => {
  const form = document.querySelector("#outcome form");
  if (!form) return;
  const key = `outcome ${new URL(form.action).searchParams.get("id")}`;
  const fields = form.elements;

  function keep() {
    const typed = ["identified", "recovered", "referred_to"].map((name) => [name, fields[name].value, fields[`seen_${name}`].value]);
    const changed = typed.filter(([, value, seen]) => value !== seen);
    sessionStorage.setItem(key, JSON.stringify(changed));
    form.querySelector("[role=status]").textContent = changed.length ? "Not recorded yet." : "";
  }

  for (const [name, value, seen] of JSON.parse(sessionStorage.getItem(key) ?? "[]")) {
    fields[name].value = value;
    fields[`seen_${name}`].value = seen;
  }
  keep();
  form.addEventListener("input", keep);
  form.addEventListener("submit", () => sessionStorage.removeItem(key));
})();
