
// The map of the tasks. web/dots.py makes its data, and a task's text is only ever set as text.

const MARGIN = 10;
const REACH = 14; // pixels, from the pointer to the dot that it means
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SOURCES = { human: "by a person", auto: "by machine", none: "" };

class TaskMap {
  dots = null;
  chosen = null; // the legend's button, if the map shows only its class
  pointed = null; // the index of the dot that the tip is about

  constructor(section) {
    this.section = section;
    [this.canvas, this.ring, this.tip] = ["canvas", ".ring", ".tip"].map((s) => section.querySelector(s));
    const pointedAt = (event) => this.nearest(event.offsetX, event.offsetY, REACH);
    this.canvas.addEventListener("pointermove", (event) => event.pointerType === "mouse" && this.point(pointedAt(event)));
    this.canvas.addEventListener("click", (event) => {
      const wasPointed = this.pointed === pointedAt(event);
      if (wasPointed) this.open();
      else this.point(pointedAt(event));
    });
    this.canvas.parentNode.addEventListener("mouseleave", () => this.point(null));
    this.canvas.addEventListener("keydown", (event) => this.press(event));
    section.addEventListener("click", (event) => {
      const button = event.target.closest(".legend button");
      if (button) this.choose(button === this.chosen ? null : button);
    });
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    document.addEventListener("themed", () => this.draw());
    DARK.addEventListener("change", () => this.draw());
  }

  async load() {
    const { source, version } = this.section.dataset;
    this.mark();
    if (version === this.version) return;
    const held = this.section.querySelector("script");
    const dots = held ? JSON.parse(held.textContent) : await fetched(source);
    if (!dots) return;
    const task = this.dots?.task[this.pointed];
    [this.dots, this.version] = [dots, version];
    this.draw();
    if (dots.task[this.pointed] !== task) this.point(null);
  }

  choose(button) {
    this.chosen = button;
    this.mark();
    this.point(null);
    this.draw();
  }

  mark() {
    if (!this.chosen?.isConnected) this.chosen = null;
    for (const button of this.section.querySelectorAll(".legend button")) button.ariaPressed = button === this.chosen;
  }

  place(index) {
    const { x, y, grid } = this.dots;
    return [MARGIN + (x[index] / grid) * (this.width - 2 * MARGIN), MARGIN + (y[index] / grid) * (this.height - 2 * MARGIN)];
  }

  draw() {
    if (!this.dots) return;
    const { kind, human, colours, classes } = this.dots;
    [this.width, this.height] = [this.canvas.clientWidth, this.canvas.clientHeight];
    [this.canvas.width, this.canvas.height] = [this.width * devicePixelRatio, this.height * devicePixelRatio];
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const isShown = classes.map((keys) => !this.chosen || keys.includes(this.chosen.dataset.key));
    const all = [...kind.keys()];
    this.shown = all.filter((i) => isShown[kind[i]]);
    const size = (count) => Math.max(1.5, Math.min(4, Math.sqrt((this.width * this.height) / count / 4)));
    const square = (i, side) => pen.fillRect(...this.place(i).map((at) => at - side / 2), side, side);
    const colour = (i) => this.chosen?.dataset.colour ?? colours[kind[i]];
    pen.fillStyle = "#8891a122";
    for (const i of all) if (!isShown[kind[i]]) square(i, size(all.length));
    for (const i of this.shown) {
      pen.fillStyle = colour(i);
      square(i, size(this.shown.length));
    }
    const ringed = this.shown.filter((i) => human[i]);
    [pen.strokeStyle, pen.lineWidth] = [getComputedStyle(this.canvas).color, ringed.length > 1000 ? 0.4 : 0.8];
    for (const i of ringed) {
      pen.fillStyle = colour(i);
      pen.beginPath();
      pen.arc(...this.place(i), Math.max(1.6, Math.min(4, 55 / Math.sqrt(ringed.length))), 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    }
    this.canvas.dataset.shown = this.shown.length;
  }

  // With a direction, only dots that lie that way, and more than a dot's width off, count.
  nearest(x, y, reach, [right, down] = [0, 0]) {
    let best = null;
    for (const i of this.shown ?? []) {
      const [dx, dy] = this.place(i).map((at, axis) => at - [x, y][axis]);
      const distance = Math.hypot(dx, dy);
      const isThatWay = !(right || down) || dx * right + dy * down > Math.max(4, 0.7 * distance);
      if (isThatWay && distance < reach) [best, reach] = [i, distance];
    }
    return best;
  }

  press(event) {
    if (event.key === "Enter") this.open();
    if (event.key === "Escape") this.point(null);
    if (!(event.key in ARROWS && this.dots)) return;
    event.preventDefault();
    if (this.pointed === null) this.point(this.nearest(this.width / 2, this.height / 2, Infinity));
    else this.point(this.nearest(...this.place(this.pointed), Infinity, ARROWS[event.key]) ?? this.pointed);
  }

  open() {
    if (this.pointed !== null) open(`${this.section.dataset.studio}?task=${this.dots.task[this.pointed]}`, "_blank", "noopener");
  }

  async point(index) {
    if (index === this.pointed) return;
    this.pointed = index;
    this.ring.hidden = this.tip.hidden = true;
    if (index === null) return;
    const [x, y] = this.place(index);
    const task = this.dots.task[index];
    Object.assign(this.ring.style, { left: `${x}px`, top: `${y}px` });
    this.ring.hidden = false;
    await new Promise((done) => setTimeout(done, 60)); // the pointer may only be passing
    if (this.pointed !== index) return;
    const about = this.dots.tips?.[task] ?? (await fetched(`${this.section.dataset.tasks}/${task}/tip`));
    if (this.pointed === index && about) this.showTip(task, about, x, y);
  }

  showTip(task, about, x, y) {
    const [link, image, text, label, source] = ["a", "img", ".words", "b", ".quiet"].map((s) => this.tip.querySelector(s));
    [link.textContent, link.href] = [`Task ${task}`, `${this.section.dataset.studio}?task=${task}`];
    [text.textContent, label.textContent, source.textContent] = [about.text, about.label ?? "No label yet", SOURCES[about.source]];
    image.hidden = !about.image;
    if (about.image) image.src = about.image;
    this.tip.hidden = false;
    const left = Math.max(0, Math.min(x - this.tip.offsetWidth / 2, this.width - this.tip.offsetWidth));
    const top = y < this.height / 2 ? y + REACH : y - REACH - this.tip.offsetHeight;
    Object.assign(this.tip.style, { left: `${left}px`, top: `${top}px` });
  }
}

async function fetched(address) {
  // A relative address would inherit any password in the page's own, and then be refused.
  return fetch(new URL(address, location.href)).then((reply) => (reply.ok ? reply.json() : null)).catch(() => null);
}

let taskMap = null;
function loadMap() {
  const section = document.getElementById("map");
  if (section && taskMap?.section !== section) taskMap = new TaskMap(section);
  if (section) taskMap.load();
}
document.addEventListener("DOMContentLoaded", loadMap);
document.addEventListener("updated", loadMap);
