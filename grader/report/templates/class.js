const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
// Without accents or case, so that "muller" finds Müller.
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const groups = data.groups.map((ids) => new Set(ids.split("\n")));
const rows = data.rows.map(([student, link, names, scores, faults, group], order) => ({
  student, link, names, scores, faults,
  groups: groups[group],
  text: folded(`${student} ${names}`),
  keys: [order, ...scores],
}));
const headings = [...document.querySelectorAll("thead th")];
const PAGE = 100; // laying out thousands of rows is what would be slow
let { column = 0, direction = 1, shown = PAGE } = history.state ?? {};

function line(row) {
  const tr = document.createElement("tr"), cell = tr.insertCell();
  const element = (tag, fields) => Object.assign(document.createElement(tag), fields);
  cell.append(element("a", { href: row.link, textContent: row.student }));
  if (row.names !== row.student) cell.append(element("small", { textContent: row.names }));
  if (row.faults) {
    const href = row.link.replace(/^reports/, "staff");
    const textContent = row.faults === 1 ? "1 fault" : `${row.faults} faults`;
    cell.append(" ", element("a", { href, textContent, className: "kind" }));
  }
  row.scores.forEach((score, index) => {
    const absent = ["not graded", row.scores[0] === null ? "" : "unmarked"][index] ?? "";
    const td = tr.insertCell();
    td.textContent = score === null ? absent : +score.toFixed(2);
    td.className = score === null ? "absent" : score < data.full[index] ? "lost" : "";
  });
  return tr;
}

function show(most = PAGE) {
  const text = folded(byId("find").value.trim()), group = byId("group").value;
  const found = rows.filter((row) => row.text.includes(text) && (!group || row.groups.has(group)));
  found.sort(({ keys: a }, { keys: b }) => // those without a score go last either way
    (a[column] === null) - (b[column] === null) || direction * (a[column] - b[column]));
  const body = document.createElement("tbody");
  for (const row of found.slice(0, most)) body.append(line(row));
  document.querySelector("tbody").replaceWith(body);
  headings.forEach((heading, index) => {
    heading.ariaSort = index !== column ? null : direction > 0 ? "ascending" : "descending";
  });
  byId("count").value = `${found.length} of ${rows.length}`;
  byId("more").hidden = found.length <= most;
  shown = most;
}

// Kept with this step of the history, so that Back finds the table as it was left.
addEventListener("click", () => history.replaceState({ column, direction, shown }, ""));

headings.forEach((heading, index) => heading.addEventListener("click", () => {
  direction = index === column ? -direction : 1;
  column = index;
  show();
}));
for (const link of document.querySelectorAll("[data-group]")) {
  const { group, label } = link.dataset;
  if (group !== "unconfined") byId("group").add(new Option(label ?? link.textContent, group));
  link.addEventListener("click", () => {
    byId("group").value = group;
    byId("find").value = "";
    show();
  });
}
byId("find").addEventListener("input", () => show());
byId("group").addEventListener("change", () => show());
byId("more").addEventListener("click", () => show(shown + 5 * PAGE));
addEventListener("beforeprint", () => show(Infinity));
addEventListener("afterprint", () => show());
addEventListener("hashchange", () => history.replaceState({ column, direction, shown }, ""));
addEventListener("pageshow", () => show(shown)); // after Back has restored the filters
show(shown);
