// The map of questions. Dots are drawn on a canvas, and all text is in elements, as text.
"use strict";
(async () => {
  const root = document.querySelector(".tagger-map");
  if (!root) return;
  const MARGIN = 36, REACH = 12, MOST_ZOOM = 30, MOST_RESULTS = 30, MOST_GROUPS = 60;
  const part = (name) => root.querySelector(`.tagger-map-${name}`);
  const control = (name) => root.querySelector(`[name=${name}]`);
  const canvas = root.querySelector("canvas"), pen = canvas.getContext("2d");

  const data = await fetch(root.dataset.points).then((response) => response.json()).catch(() => null);
  if (!data) return void (part("plane").textContent = root.dataset.failed);
  const map = window.taggerMapLayout(data);
  const view = { zoom: 1, x: 0, y: 0 };
  let hovered = null, chosen = null, lit = new Set(map.points), drag = null;

  const kind = () => control("colour").value;
  const size = () => [canvas.clientWidth, canvas.clientHeight];
  const addressOf = (point) => `${root.dataset.question}?key=${encodeURIComponent(point.key)}`;

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  function onScreen({ x, y }, [width, height]) {
    return [(MARGIN + x * (width - 2 * MARGIN)) * view.zoom + view.x, (MARGIN + y * (height - 2 * MARGIN)) * view.zoom + view.y];
  }

  function drawDots() {
    const plane = size(), ink = getComputedStyle(canvas).color;
    [canvas.width, canvas.height] = plane.map((length) => length * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    const radius = Math.min(6, Math.max(2.2, 110 / Math.sqrt(map.points.length)) * view.zoom ** 0.3);
    const dot = (point, scale) => {
      pen.beginPath();
      pen.arc(...onScreen(point, plane), radius * scale, 0, 2 * Math.PI);
      pen.fill();
    };
    for (const point of map.points) {
      const group = lit.has(point) && (chosen ?? point[kind()][0]);
      pen.fillStyle = group ? group.colour : ink;
      pen.globalAlpha = group ? 0.8 : lit.has(point) ? 0.35 : 0.07;
      dot(point, 1);
    }
    if (!hovered) return;
    pen.globalAlpha = 1;
    pen.strokeStyle = pen.fillStyle = ink;
    dot(hovered, 1.7);
    for (const word of hovered.keywords) {
      pen.moveTo(...onScreen(hovered, plane));
      pen.lineTo(...onScreen(map.placeOf(word), plane));
    }
    pen.stroke();
  }

  // Labels come in order of importance. One that would cover another moves a line, or is left out.
  function drawLabels() {
    const groups = chosen ? [chosen] : map[kind()].slice(0, MOST_GROUPS * view.zoom);
    const words = groups.flatMap((group) => group.words.map((word, rank) => ({ ...word, rank })));
    const seen = new Set(groups.map((group) => group.text.toLowerCase()));
    const isNew = ({ text }) => !seen.has(text.toLowerCase()) && seen.add(text.toLowerCase());
    const wanted = [
      ...(hovered?.keywords ?? []).map((text) => ({ text, ...map.placeOf(text), style: "is-linked" })),
      ...groups.map((group) => ({ ...group, group, style: "is-group" })),
      ...words.filter((word) => chosen || word.rank < 2 * view.zoom).sort((a, b) => a.rank - b.rank).filter(isNew),
    ];
    const nodes = wanted.map((label) => element("span", label.style ?? "is-word", label.text));
    part("labels").replaceChildren(...nodes);
    const plane = size(), taken = [], sizes = nodes.map((node) => [node.offsetWidth, node.offsetHeight]);
    wanted.forEach((label, index) => {
      const [x, y] = onScreen(label, plane), [width, height] = sizes[index];
      const left = Math.max(0, Math.min(x - width / 2, plane[0] - width));
      const isFree = (top) => taken.every((box) => left > box.right || left + width < box.left || top >= box.bottom || top + height <= box.top);
      const top = [-0.5, 0.5, -1.5, 1.5].map((lines) => y + lines * height).find(isFree);
      if (top === undefined || x < 0 || x > plane[0]) return nodes[index].remove();
      taken.push({ left, top, right: left + width, bottom: top + height });
      nodes[index].style.translate = `${left}px ${top}px`;
      if (label.group) nodes[index].style.setProperty("--colour", label.group.colour);
    });
  }

  function draw() {
    drawDots();
    drawLabels();
  }

  function hover(point) {
    if (point === hovered) return;
    hovered = point;
    const tip = part("tip");
    tip.hidden = !point;
    canvas.style.cursor = point && root.dataset.question ? "pointer" : "";
    if (point) {
      const badges = point[kind()].map((group) => element("span", "tagger-badge", group.name));
      tip.replaceChildren(element("p", "", point.title), ...badges, element("p", "tagger-quiet", point.keywords.join(", ")));
      // In the far corner, it hides none of the question's links.
      const [x, y] = onScreen(point, size()), [width, height] = size();
      tip.classList.toggle("is-right", x < width / 2);
      tip.classList.toggle("is-low", y < height / 2);
    }
    draw();
  }

  function listItem(point) {
    const link = element("a", "", point.title);
    if (root.dataset.question) link.href = addressOf(point);
    link.onpointerenter = link.onfocus = () => hover(point);
    link.onpointerleave = link.onblur = () => hover(null);
    return element("li", "", link);
  }

  function filter() {
    const typed = control("search").value.normalize("NFKC").trim().toLowerCase();
    const fits = (point) => point.text.includes(typed) || point[kind()].some((group) => group.name.toLowerCase().includes(typed));
    const found = (chosen?.points ?? map.points).filter(fits);
    lit = new Set(found);
    root.querySelector("output").value = found.length;
    part("results").replaceChildren(...(typed ? found.slice(0, MOST_RESULTS) : []).map(listItem));
    draw();
  }

  function drawLegend() {
    const buttons = map[kind()].map((group) => {
      const button = element("button", "", element("span", "", group.name), element("small", "", group.points.length));
      button.style.setProperty("--colour", group.colour);
      button.ariaPressed = "false";
      button.onclick = () => {
        chosen = chosen === group ? null : group;
        buttons.forEach((each) => (each.ariaPressed = String(each === button && chosen !== null)));
        filter();
      };
      return button;
    });
    part("legend").replaceChildren(...buttons.map((button) => element("li", "", button)));
    chosen = null;
    filter();
  }

  function move(factor, [x, y], [right, down] = [0, 0]) {
    const zoom = Math.max(1, Math.min(MOST_ZOOM, view.zoom * factor)), [width, height] = size();
    const within = (offset, length) => Math.max(length * (1 - zoom), Math.min(0, offset));
    view.x = within(x + right - ((x - view.x) * zoom) / view.zoom, width);
    view.y = within(y + down - ((y - view.y) * zoom) / view.zoom, height);
    view.zoom = zoom;
    draw();
  }

  function pointAt({ offsetX, offsetY }) {
    const plane = size();
    let nearest = null, least = REACH;
    for (const point of lit) {
      const [x, y] = onScreen(point, plane), distance = Math.hypot(x - offsetX, y - offsetY);
      if (distance < least) [nearest, least] = [point, distance];
    }
    return nearest;
  }

  canvas.onpointerdown = (event) => {
    drag = { x: event.offsetX, y: event.offsetY, travelled: 0, wasHovered: hovered };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag) return hover(pointAt(event));
    const step = [event.offsetX - drag.x, event.offsetY - drag.y];
    Object.assign(drag, { x: event.offsetX, y: event.offsetY, travelled: drag.travelled + Math.hypot(...step) });
    move(1, [0, 0], step);
  };
  canvas.onpointerup = (event) => {
    // A finger can't hover, so its first tap shows the question and its second opens it.
    if (drag?.travelled < 4) {
      hover(pointAt(event));
      if (hovered && hovered === drag.wasHovered && root.dataset.question) location.assign(addressOf(hovered));
    }
    drag = null;
  };
  canvas.onpointercancel = () => (drag = null);
  canvas.onpointerleave = (event) => event.pointerType === "touch" || hover(null);
  canvas.onwheel = (event) => {
    event.preventDefault();
    move(event.deltaY < 0 ? 1.2 : 1 / 1.2, [event.offsetX, event.offsetY]);
  };
  for (const [name, factor] of [["closer", 1.6], ["further", 1 / 1.6], ["reset", 0]]) {
    control(name).onclick = () => move(factor, size().map((length) => length / 2));
  }
  control("search").oninput = filter;
  control("colour").onchange = drawLegend;
  if (!map.tags.length && map.topics.length) control("colour").value = "topics";
  drawLegend();
  new ResizeObserver(draw).observe(canvas);
  new MutationObserver(draw).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  matchMedia("(prefers-color-scheme: dark)").onchange = draw;
})();
