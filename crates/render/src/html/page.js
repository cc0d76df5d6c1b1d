
// The controls, the keys and the page's address.

const MOST_UNFOLDED = 3;
const MOST_PRINTED = 2000;

const isGraph = () => location.hash === "#graph";
let isUnfolded = rows.length <= MOST_UNFOLDED;

function draw() {
  const found = rows.filter(matches);
  const shown = found.filter((row) => !filter.kinds.size || filter.kinds.has(row.group.kind));
  for (const group of groups) {
    group.counter.textContent = number(found.filter((row) => row.group === group).length);
    group.button.ariaPressed = filter.kinds.has(group.kind);
  }
  byId("status").classList.toggle("idle", shown.length === rows.length);
  byId("count").textContent = shown.length ? `Showing ${number(shown.length)} of ${number(rows.length)}.` : "Nothing matches.";
  byId("fold").textContent = isUnfolded ? "Fold all" : "Unfold all";
  byId("list").hidden = byId("fold").disabled = isGraph();
  byId("drawing").hidden = !isGraph();
  byId("to-list").ariaCurrent = !isGraph();
  byId("to-graph").ariaCurrent = isGraph();
  (isGraph() ? drawGraph : drawList)(shown);
}

function clearFilters() {
  Object.assign(filter, { kinds: new Set(), words: [], module: null, type: null });
  byId("search").value = "";
  byId("module").selectedIndex = byId("type").selectedIndex = 0;
  draw();
}

function follow() {
  const name = new URLSearchParams(location.hash.slice(1)).get("change");
  const row = rows.find((row) => row.name === name);
  if (row) row.open = true;
  draw();
  if (!row) return;
  if (!listed.includes(row)) clearFilters();
  focusRow(row, "start");
}

function foldAll() {
  isUnfolded = !isUnfolded;
  rows.forEach((row) => (row.open = isUnfolded));
  draw();
}

function offer(key, anything, values, label) {
  const select = byId(key);
  const choices = [...new Set(values)].sort(new Intl.Collator("en", { numeric: true }).compare);
  select.append(new Option(anything));
  choices.forEach((choice) => select.append(new Option(label(choice))));
  select.hidden = choices.length < 2;
  select.addEventListener("change", () => {
    filter[key] = choices[select.selectedIndex - 1] ?? null;
    draw();
  });
}

for (const group of groups) {
  group.counter = element("b");
  group.button = element("button", group.kind, symbol(group.kind), group.counter, " ", group.title);
  group.button.addEventListener("click", () => {
    if (!filter.kinds.delete(group.kind)) filter.kinds.add(group.kind);
    draw();
  });
  byId("kinds").append(group.button);
  byId("share").appendChild(element("span", group.kind)).style.flexGrow = group.rows.length;
}
offer("module", "All modules", rows.map((row) => row.module), (module) => module || "Root module");
offer("type", "All types", rows.map((row) => row.type).filter(Boolean), String);

byId("search").addEventListener("input", ({ target }) => {
  filter.words = target.value.toLowerCase().split(/\s+/).filter(Boolean);
  draw();
});
byId("clear").addEventListener("click", clearFilters);
byId("fold").addEventListener("click", foldAll);
byId("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
addEventListener("hashchange", follow);
addEventListener("beforeprint", () => {
  if (listed.length <= MOST_PRINTED) [...unbuilt.keys()].forEach(build);
});
addEventListener("keydown", (event) => {
  const anywhere = { Escape: clearFilters };
  const inSearch = { Enter: () => isGraph() || step(1) };
  const inList = { j: () => step(1), k: () => step(-1), f: foldAll };
  const outsideFields = {
    "/": () => byId("search").focus(),
    g: () => (location.hash = isGraph() ? "" : "graph"),
    ...(isGraph() ? {} : inList),
  };
  const own = { INPUT: inSearch, SELECT: {} }[event.target.tagName] ?? outsideFields;
  const action = anywhere[event.key] ?? own[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  event.preventDefault();
  action();
});

rows.forEach((row) => (row.open = isUnfolded));
byId("workspace").textContent = `workspace ${workspace}`;
byId("scriptless").remove();
byId("app").hidden = !rows.length;
follow();
