
// The list. Rows are built a batch at a time, as their place comes near the screen.

const BATCH = 40;
const ROW_HEIGHT = 41;
const LINE_HEIGHT = 20;
const FIRST_LINES = 400;
const MOST_COLOURED = 2000;
const MOST_NEIGHBOURS = 8;
const TOKENS = /"(?:[^"\\]|\\.)*"|\((?:known after apply|sensitive value|write-only attribute)\)|->|(?<=\S) +(?= = )/g;
const LINE_CLASSES = { "+": "added", "-": "removed", "~": "changed", "#": "hidden", " ": "" };

let listed = [];
let sought = null;
const unbuilt = new Map();
const rowOf = new WeakMap();
const approach = new IntersectionObserver(
  (seen) => seen.forEach((it) => it.isIntersecting && build(it.target)),
  { rootMargin: "1200px" },
);

function drawList(shown) {
  listed = shown;
  const words = filter.words.map((word) => word.replace(/[^\w]/g, "\\$&"));
  sought = words.length ? new RegExp(`(${words.join("|")})`, "i") : null;
  approach.disconnect();
  unbuilt.clear();
  const sections = groups.flatMap((group) => {
    const members = shown.filter((row) => row.group === group);
    if (!members.length) return [];
    const box = element("div", "rows");
    for (let start = 0; start < members.length; start += BATCH) {
      box.append(batchOf(members.slice(start, start + BATCH)));
    }
    const heading = element("h2", "", group.title, element("span", "", number(members.length)));
    return element("section", group.kind, heading, box);
  });
  byId("list").replaceChildren(...sections);
  shown.slice(0, BATCH).forEach((row) => build(row.batch));
}

function batchOf(members) {
  const batch = element("div");
  const lines = (row) => (row.open ? Math.min(row.diff.marks.length, FIRST_LINES) + 3 : 0);
  const height = members.reduce((sum, row) => sum + ROW_HEIGHT + LINE_HEIGHT * lines(row), 0);
  batch.style.height = `${height}px`;
  members.forEach((row) => (row.batch = batch));
  unbuilt.set(batch, members);
  approach.observe(batch);
  return batch;
}

function build(batch) {
  batch.append(...(unbuilt.get(batch) ?? []).map(rowElement));
  batch.style.height = "";
  unbuilt.delete(batch);
  approach.unobserve(batch);
}

function rowElement(row) {
  const within = row.module && `${row.module}.`;
  const name = element("span", "name");
  name.append(element("span", "faint", ...marked(within)), element("wbr"));
  name.append(...marked(row.name.slice(within.length)));
  const gist = element("span", "gist", ...marked(row.gist));
  row.summary = element("summary", "", symbol(row.group.kind), name, gist);
  rowOf.set(row.summary, row);
  const details = element("details", "", row.summary);
  const fill = () => {
    if (details.open && details.children.length === 1) details.append(body(row));
  };
  details.open = row.open;
  fill();
  details.addEventListener("toggle", () => {
    row.open = details.open;
    fill();
  });
  return details;
}

function body(row) {
  const parts = [why(row), difference(row.diff), ...neighbours(row)].filter(Boolean);
  return element("div", "body", ...(parts.length ? parts : [element("p", "faint", "No details.")]));
}

function why(row) {
  if (!row.why.length) return null;
  const steps = row.why.map(([depth, text, place]) => {
    const step = element("li", depth ? "caused" : "", text, " ", element("span", "place", place));
    step.style.setProperty("--depth", depth);
    return step;
  });
  return labelled("Why", element("ul", "why", ...steps));
}

function labelled(title, content) {
  return element("div", "labelled", element("h3", "", title), content);
}

function difference({ text, marks, forcing = [] }) {
  if (!marks) return null;
  const lines = text.split("\n", marks.length);
  const forces = new Set(forcing);
  const code = element("code");
  const add = (from, to) => {
    lines.slice(from, to).forEach((line, at) => {
      code.append(lineElement(line, marks[from + at], forces.has(from + at)));
    });
  };
  add(0, FIRST_LINES);
  const box = element("div", "diff", element("pre", "", code));
  if (lines.length > FIRST_LINES) {
    const more = element("button", "", `Show all ${number(lines.length)} lines`);
    more.addEventListener("click", () => {
      add(FIRST_LINES);
      more.remove();
    });
    box.append(more);
  }
  return box;
}

function lineElement(line, mark, forces) {
  const made = element("span", `line ${LINE_CLASSES[mark]}${forces ? " forces" : ""}`);
  const [, indent, sign] = line.match("+-~".includes(mark) ? /^( *)(\S*)/ : /^( *)()/);
  made.style.setProperty("--indent", indent.length + 4);
  made.append(indent, element("b", "", sign));
  const end = forces ? line.lastIndexOf("#") : line.length;
  let at = indent.length + sign.length;
  for (const { 0: token, index } of line.slice(0, Math.min(end, MOST_COLOURED)).matchAll(TOKENS)) {
    const kind = { '"': "string", "(": "placeholder", "-": "faint", " ": "padding" }[token[0]];
    made.append(...marked(line.slice(at, index)), element("span", kind, ...marked(token)));
    at = index + token.length;
  }
  made.append(...marked(line.slice(at, end)), forces ? element("em", "", line.slice(end)) : "", "\n");
  return made;
}

function neighbours(row) {
  if (row.vertex === null) return [];
  const isJoint = (vertex) => order.names[vertex] === null;
  return Object.entries({ "Waits for": order.waits, "Comes before": waiters }).map(([title, edges]) => {
    const blocks = [...walk(row.vertex, edges, isJoint)].filter((vertex) => !isJoint(vertex));
    const links = blocks.slice(0, MOST_NEIGHBOURS).map((vertex) => {
      const [first] = rowsAt[vertex];
      return linkTo(first, first.group.kind, symbol(first.group.kind), order.names[vertex]);
    });
    const more = blocks.length - links.length;
    if (more) links.push(element("span", "faint", `and ${number(more)} more`));
    return blocks.length && labelled(title, element("div", "links", ...links));
  });
}

/** The text, with what is being searched for marked in it. */
function marked(text) {
  if (!sought) return [text];
  return text.split(sought).map((part, at) => (at % 2 ? element("mark", "", part) : part));
}

function focusRow(row, block) {
  build(row.batch);
  row.summary.focus({ preventScroll: true });
  row.summary.scrollIntoView({ block });
}

function step(by) {
  const current = document.activeElement.closest("details")?.firstChild;
  const row = listed[current ? listed.indexOf(rowOf.get(current)) + by : 0];
  if (row) focusRow(row, "nearest");
}
