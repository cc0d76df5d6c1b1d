
// The graph: a box for each block that changes, to the right of what it waits for.

const MOST_BOXES = 200;
const BOX = { width: 208, height: 50 };
const GAP = { x: 44, y: 12 };
const CANVAS_PADDING = 21;
const SMALLEST_ZOOM = 0.8;
const SWEEPS = 4;
const SVG = "http://www.w3.org/2000/svg";

function drawGraph(shown) {
  const blocks = new Map();
  for (const row of shown.filter((row) => row.vertex !== null)) {
    if (!blocks.has(row.vertex)) blocks.set(row.vertex, []);
    blocks.get(row.vertex).push(row);
  }
  const chosen = [...blocks].slice(0, MOST_BOXES).sort(([a], [b]) => a - b);
  const boxes = chosen.map(([vertex, members]) => ({ vertex, members, before: [], after: [] }));
  connect(boxes);
  const isLinked = (box) => box.before.length || box.after.length;
  const [linked, alone] = [boxes.filter(isLinked), boxes.filter((box) => !isLinked(box))];
  const parts = [];
  if (blocks.size > boxes.length) {
    const cut = `Only the first ${boxes.length} of ${number(blocks.size)} blocks are drawn. Filter to see others.`;
    parts.push(element("p", "notice", cut));
  }
  if (linked.length) {
    parts.push(element("h2", "", "In order", element("span", "", "each waits for those on its left")));
    parts.push(element("div", "canvas", picture(linked)));
  }
  if (alone.length) {
    parts.push(element("h2", "", "In any order"), element("div", "loose", ...alone.map(boxElement)));
  }
  if (shown.length && !boxes.length) parts.push(element("p", "faint", "None of these is a step of the apply."));
  byId("drawing").replaceChildren(...parts);
  const sheet = document.querySelector(".sheet");
  if (!sheet) return;
  const canvas = sheet.parentNode;
  const room = canvas.clientWidth - 2 * CANVAS_PADDING;
  sheet.style.zoom = Math.max(SMALLEST_ZOOM, Math.min(1, room / sheet.offsetWidth));
  const start = sheet.querySelector(".box").getBoundingClientRect().top;
  canvas.scrollTop = start - canvas.getBoundingClientRect().top - canvas.clientHeight / 2;
}

/** Links each box to the nearest ones that it waits for, leaving out links that others imply. */
function connect(boxes) {
  const positions = new Map(boxes.map((box, at) => [box.vertex, at]));
  // For each vertex, a bit for each box that it is or waits for, and for each that a box on the way waits for.
  const [reached, implied] = [[], []];
  order.waits.forEach((waits, vertex) => {
    const union = (sets) => waits.reduce((bits, earlier) => bits | sets[earlier], 0n);
    const [all, indirect] = [union(reached), union(implied)];
    const at = positions.get(vertex);
    reached[vertex] = at === undefined ? all : all | (1n << BigInt(at));
    implied[vertex] = at === undefined ? indirect : all;
    if (at === undefined) return;
    const direct = all & ~indirect;
    boxes[at].before = boxes.filter((_, other) => (direct >> BigInt(other)) & 1n);
    boxes[at].before.forEach((earlier) => earlier.after.push(boxes[at]));
  });
}

/** Puts the boxes in columns. A link that skips columns gets a lane through each, shared by its source. */
function arrange(boxes) {
  for (const box of boxes) box.column = Math.max(0, ...box.before.map((it) => it.column + 1));
  for (const box of boxes.filter((box) => !box.before.length)) {
    box.column = Math.min(...box.after.map((it) => it.column)) - 1;
  }
  const columns = [];
  const place = (cell, height) => {
    (columns[cell.column] ??= []).push(Object.assign(cell, { height, left: [], right: [] }));
    return cell;
  };
  const links = [];
  const link = (from, to, source, targets) => {
    from.right.push(to);
    to.left.push(from);
    links.push({ from, to, source, targets });
  };
  boxes.forEach((box) => place(box, BOX.height));
  for (const box of boxes) {
    for (let from = box, rest = box.after; rest.length; ) {
      const column = from.column + 1;
      rest.filter((to) => to.column === column).forEach((to) => link(from, to, box, [to]));
      rest = rest.filter((to) => to.column > column);
      if (!rest.length) break;
      const lane = place({ column }, 0);
      link(from, lane, box, rest);
      from = lane;
    }
  }
  columns.forEach((column) => settle(column, () => 0));
  const level = (side) => (cell) =>
    cell[side].length ? cell[side].reduce((sum, it) => sum + it.y, 0) / cell[side].length : cell.y;
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    columns.toReversed().forEach((column) => settle(column, level("right")));
    columns.forEach((column) => settle(column, level("left")));
  }
  return { columns, links };
}

/** Moves the cells of a column as near to where they `wish` to be as they can without overlapping. */
function settle(column, wish) {
  column.forEach((cell) => (cell.y = wish(cell)));
  column.sort((a, b) => a.y - b.y);
  const clumps = [];
  let stacked = 0;
  for (const cell of column) {
    cell.offset = stacked + cell.height / 2;
    stacked += cell.height + GAP.y;
    let clump = { cells: [cell], top: cell.y - cell.offset };
    while (clumps.at(-1)?.top > clump.top) {
      const above = clumps.pop();
      const cells = above.cells.concat(clump.cells);
      clump = { cells, top: (above.top * above.cells.length + clump.top * clump.cells.length) / cells.length };
    }
    clumps.push(clump);
  }
  for (const { cells, top } of clumps) cells.forEach((cell) => (cell.y = top + cell.offset));
}

function picture(boxes) {
  const { columns, links } = arrange(boxes);
  const cells = columns.flat();
  const top = Math.min(...cells.map((cell) => cell.y - cell.height / 2));
  const x = (cell) => cell.column * (BOX.width + GAP.x);
  const svg = document.createElementNS(SVG, "svg");
  svg.ariaHidden = "true";
  for (const link of links) {
    const [start, end] = [x(link.from) + BOX.width, x(link.to)];
    const [from, to, middle] = [link.from.y - top, link.to.y - top, (start + end) / 2];
    const tip = link.to.height ? "m-5 -3.5l5 3.5l-5 3.5" : `h${BOX.width}`;
    link.path = svg.appendChild(document.createElementNS(SVG, "path"));
    link.path.setAttribute("d", `M${start} ${from}C${middle} ${from} ${middle} ${to} ${end - 6} ${to}h6${tip}`);
  }
  const sheet = element("div", "sheet", svg);
  sheet.style.width = `${columns.length * (BOX.width + GAP.x) - GAP.x}px`;
  sheet.style.height = `${Math.max(...cells.map((cell) => cell.y + cell.height / 2)) - top}px`;
  const trace = (box) => {
    const near = new Set(box && [box.vertex, ...walk(box.vertex, order.waits), ...walk(box.vertex, waiters)]);
    const isNear = (other) => near.has(other.vertex);
    sheet.classList.toggle("tracing", Boolean(box));
    boxes.forEach((other) => other.element.classList.toggle("near", isNear(other)));
    links.forEach((it) => it.path.classList.toggle("near", isNear(it.source) && it.targets.some(isNear)));
  };
  for (const box of cells.filter((cell) => cell.members)) {
    box.element = sheet.appendChild(boxElement(box));
    Object.assign(box.element.style, {
      left: `${x(box)}px`, top: `${box.y - top - BOX.height / 2}px`,
      width: `${BOX.width}px`, height: `${BOX.height}px`,
    });
    for (const event of ["pointerenter", "focus"]) box.element.addEventListener(event, () => trace(box));
    for (const event of ["pointerleave", "blur"]) box.element.addEventListener(event, () => trace(null));
  }
  return sheet;
}

function boxElement({ vertex, members }) {
  const address = order.names[vertex];
  const [, module, type, name] = address.match(/^((?:module\.[^.]+\.)*)(.*)\.([^.]+)$/);
  const counts = groups.flatMap((group) => {
    const count = members.filter((row) => row.group === group).length;
    return count ? element("span", `tally ${group.kind}`, `${SYMBOLS[group.kind]}${number(count)}`) : [];
  });
  const short = element("span", "faint", `${module.replace(/module\.([^.]+\.)/g, "$1")}${name}`);
  const [first] = members;
  const box = linkTo(first, `box ${first.group.kind}`, element("b", "", type), element("span", "", short, ...counts));
  box.title = address;
  return box;
}
