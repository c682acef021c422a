// Review an audit by keyboard. A row is saved as it is left, and until then waits in this tab's storage.
(() => {
  const form = document.querySelector("#review");
  if (!form) return;
  const address = form.dataset.reviews;
  const status = form.querySelector("#saving");
  const drafts = JSON.parse(sessionStorage.getItem(address) ?? "{}");
  const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
  const keyOf = ({ stratum, item }) => `${stratum} ${item}`;
  const rows = [...form.querySelectorAll(".claim")].map((element) => {
    const [seen, amount, reason] = element.querySelectorAll("input, textarea");
    const [stratum, item, revision, correct_paid, why] = JSON.parse(seen.value);
    return { element, seen, amount, reason, stratum, item, saved: { revision, correct_paid, reason: why } };
  });
  // Requests go one after another, so that each carries the revision that the last one gave.
  let requests = Promise.resolve();
  const inTurn = (work) => (requests = requests.then(work, work));

  const typed = (row) => ({ correct_paid: row.amount.value.trim(), reason: row.reason.value.trim() });
  const plain = (amount) => (/^\d+(\.\d\d?)?$/.test(amount) ? Number(amount) : amount);
  const isSame = (one, other) => plain(one.correct_paid) === plain(other.correct_paid) && one.reason === other.reason;
  const isChanged = (row) => !isSame(typed(row), row.saved);
  const answerOf = (claim) => ({ revision: claim.revision, correct_paid: claim.correct_paid?.toFixed(2) ?? "", reason: claim.reason });

  function fill(row, answer) {
    if (row.amount.value !== answer.correct_paid) row.amount.value = answer.correct_paid;
    if (row.reason.value !== answer.reason) row.reason.value = answer.reason;
  }

  function say(row, text, isFault = false, ...buttons) {
    row.element.classList.toggle("faulty", isFault);
    row.element.querySelector(".verdict").replaceChildren(text, ...buttons);
  }

  function verdict(row) {
    if (!row.saved.correct_paid) return "";
    const gap = row.element.dataset.paid - row.saved.correct_paid;
    return gap ? `${gap > 0 ? "Overpaid" : "Underpaid"} by ${dollars.format(Math.abs(gap))}` : "Paid correctly";
  }

  // Bring the row's draft, its hidden field and the count of unsaved rows into line with what it shows.
  function note(row) {
    const { revision, correct_paid, reason } = row.saved;
    row.seen.value = JSON.stringify([row.stratum, row.item, revision, correct_paid, reason]);
    if (isChanged(row)) drafts[keyOf(row)] = { ...typed(row), base: row.saved };
    else {
      delete drafts[keyOf(row)];
      row.theirs = null;
      say(row, verdict(row));
    }
    sessionStorage.setItem(address, JSON.stringify(drafts));
    const unsaved = Object.keys(drafts).length;
    status.textContent = unsaved ? `${unsaved} not saved yet` : "All saved";
    status.classList.toggle("unsaved", unsaved > 0);
  }

  function button(title, action) {
    const element = Object.assign(document.createElement("button"), { type: "button", textContent: title });
    element.addEventListener("click", action);
    return element;
  }

  function offerBoth(row, theirs) {
    row.theirs = theirs;
    const settle = (keepsMine) => () => {
      row.saved = theirs;
      row.theirs = null;
      if (!keepsMine) fill(row, theirs);
      note(row);
      save(row);
    };
    const answer = [theirs.correct_paid && dollars.format(theirs.correct_paid), theirs.reason].filter(Boolean).join(", ");
    const text = `Not saved. It was changed elsewhere to: ${answer || "nothing"}.`;
    say(row, text, true, button("Keep mine", settle(true)), button("Use that", settle(false)));
  }

  // Take in the answers as they stand. `sent` is what was just saved for `own`.
  function update(state, own, sent) {
    form.querySelector("#reviewed").textContent = state.reviewed;
    const answers = new Map(state.claims.map((claim) => [keyOf(claim), answerOf(claim)]));
    for (const row of rows) {
      const answer = answers.get(keyOf(row));
      if (row !== own && answer.revision === row.saved.revision) continue;
      document.querySelector("#appraisal")?.classList.toggle("outdated", true);
      if (row !== own && isChanged(row) && !isSame(typed(row), answer)) offerBoth(row, answer);
      else {
        if (row !== own || isSame(typed(row), sent)) fill(row, answer);
        row.saved = answer;
        note(row);
      }
    }
  }

  async function refresh() {
    const reply = await fetch(address).catch(() => null);
    if (reply?.ok) update(await reply.json());
  }

  function save(row) {
    return inTurn(async () => {
      if (!isChanged(row) || row.theirs) return;
      const sent = typed(row);
      const body = JSON.stringify({ reviews: [{ stratum: row.stratum, item: row.item, ...sent, revision: row.saved.revision }] });
      const request = { method: "PATCH", headers: { "Content-Type": "application/json" }, body, keepalive: true };
      const reply = await fetch(address, request).catch(() => null);
      const content = await reply?.json().catch(() => null);
      if (reply?.ok && content) return update(content, row, sent);
      const why = content?.faults?.[0].text ?? content?.detail ?? "The app did not take it. It stays in this tab: press Save once the app is back.";
      say(row, `Not saved. ${why}`, true);
      if (reply?.status === 409) await refresh();
    });
  }

  function goTo(row, field = "amount") {
    row?.[field].focus();
    if (field === "amount") row?.amount.select();
  }

  function onKey(event, row, place) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const field = event.target === row.amount ? "amount" : event.target === row.reason ? "reason" : null;
    const next = () => (rows[place + 1] ? goTo(rows[place + 1]) : (document.querySelector("[rel=next]") ?? form.elements.appraise).focus());
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (field === "amount" && event.key === "=") {
      fill(row, { correct_paid: row.element.dataset.paid, reason: row.reason.value });
      note(row);
      next();
    } else if (field === "reason" && event.key === '"' && !row.reason.value) {
      row.reason.value = rows.slice(0, place).findLast((each) => each.reason.value)?.reason.value ?? "";
      note(row);
      next();
    } else if (field && event.key === "Enter" && !event.shiftKey) field === "amount" ? goTo(row, "reason") : next();
    else if (field === "amount" && step) goTo(rows[place + step]);
    else return;
    event.preventDefault();
  }

  for (const [place, row] of rows.entries()) {
    const draft = drafts[keyOf(row)];
    if (draft && !isChanged(row) && !isSame(draft, row.saved)) {
      fill(row, draft);
      // It keeps the revision that it was typed over, so that it overwrites nothing unseen.
      row.saved = draft.base;
      say(row, "Not saved yet. Check it, and press Save.", true);
    }
    note(row);
    row.element.addEventListener("input", () => note(row));
    row.element.addEventListener("keydown", (event) => onKey(event, row, place));
    row.element.addEventListener("focusout", (event) => row.element.contains(event.relatedTarget) || save(row));
  }

  form.querySelector(".keys").hidden = false;
  addEventListener("focus", () => inTurn(refresh));
  addEventListener("pageshow", () => inTurn(refresh));
  addEventListener("beforeunload", (event) => Object.keys(drafts).length && event.preventDefault());

  async function saveAll(appraises) {
    await Promise.all(rows.map(save));
    const left = rows.find(isChanged);
    if (left) return goTo(left);
    if (!appraises) return;
    if (Object.keys(drafts).length) return (status.textContent = "Save the rows on the other pages first.");
    const blank = rows.find((row) => !row.saved.correct_paid && !("spare" in row.element.dataset));
    if (blank) {
      say(blank, "Review every claim before you appraise. Enter 0 if no record supports this one.", true);
      return goTo(blank);
    }
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "appraise", value: "true" }));
    form.submit();
  }
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    saveAll(event.submitter?.name === "appraise");
  });
})();
