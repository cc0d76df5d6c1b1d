// The plan, the filters, and what both views share.

const byId = (id) => document.getElementById(id);
const { workspace, groups, order } = JSON.parse(byId("data").textContent);

const SYMBOLS = {
  Destroy: "−", Replace: "±", Forget: "·", Update: "~", Create: "+", Import: "↓",
  Move: "→", Read: "≤", Invoke: "›", Output: "=", Drift: "!",
};

const rows = groups.flatMap((group) => group.rows.map((row) => Object.assign(row, { group })));
const rowsAt = order.names.map(() => []);
rows.forEach((row, index) => {
  row.vertex = order.vertices[index];
  rowsAt[row.vertex]?.push(row);
});

const waiters = order.waits.map(() => []);
order.waits.forEach((waits, later) => waits.forEach((earlier) => waiters[earlier].push(later)));

const filter = { kinds: new Set(), words: [], module: null, type: null };

function matches(row) {
  const { module, type, words } = filter;
  const isInModule = row.module === module || (module && row.module.startsWith(`${module}.`));
  if ((module !== null && !isInModule) || (type !== null && row.type !== type)) return false;
  if (!words.length) return true;
  row.text ??= `${row.name}\n${row.gist}\n${row.diff.text}`.toLowerCase();
  return words.every((word) => row.text.includes(word));
}

/** The vertices that `edges` lead to from `start`, going on only past those that are `passable`. */
function walk(start, edges, passable = () => true) {
  const found = new Set(edges[start]);
  for (const vertex of found) {
    if (passable(vertex)) edges[vertex].forEach((next) => found.add(next));
  }
  return found;
}

/** Strings among the children become text, never markup. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function linkTo(row, className, ...children) {
  const link = element("a", className, ...children);
  link.href = `#change=${encodeURIComponent(row.name)}`;
  return link;
}

const number = (count) => count.toLocaleString("en");
const symbol = (kind) => Object.assign(element("span", "symbol", SYMBOLS[kind]), { ariaHidden: "true" });
