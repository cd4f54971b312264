// Draws the tree from left to right. Names and levels reach the page only as text nodes.

const ROW = 46, MARGIN = 16, BOX_HEIGHT = 24, THICKEST = 22;
const FIRST_DEPTH = 3, STEPS_SHOWN = 6, SMALLEST_SCALE = 0.8;

const nodes = JSON.parse(document.getElementById("nodes").textContent);
const svg = document.getElementById("tree");
const details = document.getElementById("details");

const boxWidth = 20 + 7.5 * Math.max(4, ...nodes.map((node) => node.value.length));
const column = boxWidth + 45 + 6.3 * Math.max(13, ...nodes.map((node) => node.answer.length));

nodes[0].path = [nodes[0]];
for (const node of nodes) {
  node.children = node.children.map((at) => nodes[at]);
  node.open = node.path.length <= FIRST_DEPTH;
  for (const child of node.children) child.path = [...node.path, child];
}

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

const isShown = (node) => node.path.every((above) => above === node || above.open);
const isOpen = (node) => node.open && node.children.length > 0;

// Each end takes the next row, and each split stands between its branches.
function layOut(shown) {
  const ends = shown.filter((node) => !isOpen(node));
  ends.forEach((node, row) => (node.y = MARGIN + (row + 0.5) * ROW));
  for (const node of [...shown].reverse()) {
    node.x = MARGIN + 85 + (node.path.length - 1) * column;
    if (isOpen(node)) node.y = (node.children[0].y + node.children[1].y) / 2;
  }
  const width = Math.max(...shown.map((node) => node.x)) + boxWidth / 2 + 150;
  const height = 2 * MARGIN + ends.length * ROW, fit = svg.parentNode.clientWidth / width;
  // A tree that almost fits is shrunk, and a wider one scrolls.
  const scale = fit < SMALLEST_SCALE ? 1 : Math.min(fit, 1);
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.setAttribute("width", Math.floor(width * scale));
  svg.setAttribute("height", height * scale);
}

function drawBranches(layer, node) {
  // The two branches leave side by side, so that together they are as thick as their parent.
  let edge = node.y - (node.share * THICKEST) / 2;
  for (const child of node.children) {
    const thickness = child.share * THICKEST, y = edge + thickness / 2;
    const start = node.x + boxWidth / 2 - 12, bend = start + 45;
    child.branch = add(layer, "path", {
      class: "branch",
      d: `M${node.x},${y} H${start} C${bend},${y} ${bend - 15},${child.y} ${bend + 30},${child.y} H${child.x}`,
      "stroke-width": Math.max(thickness, 1),
    });
    edge += thickness;
  }
}

function drawNode(layer, node) {
  const half = boxWidth / 2, place = `translate(${node.x},${node.y})`;
  const group = add(layer, "g", { class: "node", transform: place, tabindex: 0, "aria-label": node.condition });
  add(group, "rect", { x: -half, y: -BOX_HEIGHT / 2, width: boxWidth, height: BOX_HEIGHT, rx: 6, fill: node.fill });
  add(group, "text", { class: "value", style: `fill: ${node.ink}` }, node.value);
  const answer = add(group, "text", { class: "answer", x: -half - 10 }, node.answer);
  if (isOpen(node)) {
    add(group, "text", { class: "question", x: half, y: -BOX_HEIGHT / 2 - 10 }, node.question);
  } else {
    const more = node.leaves > 1 ? ` · ${node.leaves.toLocaleString("en")} leaves` : "";
    const look = node.children.length ? "aside folded" : "aside";
    add(group, "text", { class: look, x: half + 8 }, node.percent + more + (node.children.length ? " ▸" : ""));
  }
  group.onpointerenter = group.onfocus = () => describe(node);
  group.onpointerleave = group.onblur = () => describe(null);
  if (node.children.length) {
    group.setAttribute("role", "button");
    group.setAttribute("aria-expanded", node.open);
    group.onclick = () => toggle(node);
    group.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      toggle(node);
    };
  }
  Object.assign(node, { group, label: answer });
}

function draw() {
  const shown = nodes.filter(isShown);
  layOut(shown);
  svg.replaceChildren();
  const [branches, boxes] = [add(svg, "g"), add(svg, "g")];
  for (const node of shown) {
    if (isOpen(node)) drawBranches(branches, node);
    drawNode(boxes, node);
  }
  // Text is measured all at once, since each change to the page makes the next measure slow.
  for (const [node, { x, width }] of shown.slice(1).map((node) => [node, node.label.getBBox()])) {
    add(branches, "rect", { class: "plate", x: node.x + x - 5, y: node.y - 8, width: width + 10, height: 16, rx: 8 });
  }
}

function toggle(node) {
  node.open = !node.open;
  draw();
  node.group.focus();
}

function describe(node) {
  for (const branch of svg.querySelectorAll(".followed")) branch.classList.remove("followed");
  details.hidden = !node;
  if (!node) return;
  const steps = node.path.length > 1 ? node.path.slice(1) : node.path;
  for (const step of steps) step.branch?.classList.add("followed");
  details.replaceChildren();
  if (steps.length > STEPS_SHOWN) add(details, "p", {}, "…");
  for (const step of steps.slice(-STEPS_SHOWN)) add(details, "p", {}, step.condition);
  for (const cells of node.details) {
    const row = add(details, "div");
    for (const cell of cells) add(row, "span", {}, cell);
  }
  const box = node.group.querySelector("rect").getBoundingClientRect();
  const left = Math.min(box.left, innerWidth - details.offsetWidth - 24);
  const fitsBelow = box.bottom + details.offsetHeight + 16 < innerHeight;
  details.style.left = `${Math.max(left, 8)}px`;
  details.style.top = `${fitsBelow ? box.bottom + 8 : Math.max(box.top - details.offsetHeight - 8, 8)}px`;
}

document.getElementById("unfold").onclick = () => {
  for (const node of nodes.filter(isShown)) node.open = true;
  draw();
};
document.getElementById("fold").onclick = () => {
  const splits = nodes.filter((node) => isShown(node) && isOpen(node));
  const deepest = Math.max(...splits.map((node) => node.path.length));
  for (const node of nodes) node.open &&= node.path.length < deepest;
  draw();
};
draw();
