// The chart: the seat's chance to win, or each seat's cards if there was nothing to choose.

const SEAT_COLOURS = [
  "#0072b2",
  "#d55e00",
  "#009e73",
  "#cc79a7",
  "#e69f00",
  "#56b4e9",
  "#000000",
  "#888888",
];
const MARGIN = { left: 38, right: 10, top: 8, bottom: 24 };
const DOT_RADIUS = 5;
const SNAP_DISTANCE = 22; // pixels from a dot, about half a fingertip
const DRAG_DISTANCE = 6; // pixels that a press may slip and still be a click

const chart = byId("chart");
const totalCards = review.steps[0].seats.reduce((sum, seat) => sum + seat.held, 0);

function plotWidth() {
  return chart.clientWidth - MARGIN.left - MARGIN.right;
}

function xOf(layer) {
  return MARGIN.left + (plotWidth() * layer) / Math.max(lastLayer, 1);
}

function yOf(share) {
  const height = chart.clientHeight - MARGIN.top - MARGIN.bottom;
  return MARGIN.top + height * (1 - share);
}

function line(attributes) {
  return svgElement("line", attributes);
}

function label(text, x, y, anchor) {
  return svgElement("text", { x, y, "text-anchor": anchor }, text);
}

function drawAxes() {
  const left = xOf(0);
  const right = MARGIN.left + plotWidth();
  const middle = hasAdvice ? 0.5 : Math.round(totalCards / 2) / totalCards;
  for (const share of [0, middle, 1]) {
    const y = yOf(share);
    const text = hasAdvice ? `${100 * share}%` : Math.round(totalCards * share);
    chart.append(line({ class: "grid", x1: left, y1: y, x2: right, y2: y }));
    chart.append(label(text, left - 5, y + 4, "end"));
  }
  const bottom = chart.clientHeight - 2;
  chart.append(label("layer 0", left, bottom, "start"));
  chart.append(label(lastLayer, right, bottom, "end"));
}

function drawWars() {
  review.steps.forEach((step, layer) => {
    if (step.beginsWar) {
      const x = xOf(layer);
      chart.append(line({ class: "war", x1: x, y1: yOf(0) + 3, x2: x, y2: yOf(0) + 10 }));
    }
  });
}

/** Draw a line through the steps. `shareOf` gives a step's height from 0 to 1, or null for none. */
function drawCurve(shareOf, colour) {
  const points = [];
  review.steps.forEach((step, layer) => {
    const share = shareOf(step);
    if (share !== null) {
      points.push(`${xOf(layer)},${yOf(share)}`);
    }
  });
  chart.append(svgElement("polyline", { class: "curve", points: points.join(" "), stroke: colour }));
}

function dotOf(mistake) {
  return { x: xOf(mistake.layer), y: yOf(review.steps[mistake.layer].value) };
}

function drawChart() {
  chart.replaceChildren();
  drawAxes();
  drawWars();
  if (hasAdvice) {
    drawCurve((step) => step.value, SEAT_COLOURS[0]);
  } else {
    review.steps[0].seats.forEach((_, seat) => {
      drawCurve((step) => step.seats[seat].held / totalCards, SEAT_COLOURS[seat]);
    });
  }
  chart.append(line({ id: "cursor", x1: 0, y1: yOf(1), x2: 0, y2: yOf(0) }));
  for (const mistake of review.mistakes) {
    const { x, y } = dotOf(mistake);
    chart.append(svgElement("circle", { class: "dot", cx: x, cy: y, r: DOT_RADIUS }));
  }
}

function moveCursor(layer) {
  byId("cursor").setAttribute("transform", `translate(${xOf(layer)})`);
}

function writeLegend() {
  const legend = byId("legend");
  if (hasAdvice) {
    legend.append("Your chance to win. Dots are mistakes, ticks are wars.");
    return;
  }
  legend.append("Cards held by");
  review.steps[0].seats.forEach((_, seat) => {
    const name = element("b", "", `seat ${seat}`);
    name.style.color = SEAT_COLOURS[seat];
    legend.append(seat === 0 ? " " : ", ", name);
  });
  legend.append(". Ticks are wars.");
}

/** Return where a pointer is, from the chart's top left corner. */
function pointOf(event) {
  const box = chart.getBoundingClientRect();
  return { x: event.clientX - box.left, y: event.clientY - box.top };
}

function layerAt(point) {
  return Math.round(((point.x - MARGIN.left) / plotWidth()) * lastLayer);
}

/** Return the layer of the nearest dot, or null if none is near. */
function layerOfDotNear(point) {
  let nearestLayer = null;
  let nearestDistance = SNAP_DISTANCE;
  for (const mistake of review.mistakes) {
    const dot = dotOf(mistake);
    const distance = Math.hypot(dot.x - point.x, dot.y - point.y);
    if (distance < nearestDistance) {
      nearestLayer = mistake.layer;
      nearestDistance = distance;
    }
  }
  return nearestLayer;
}

/**
 * Call `goTo` with a layer for a click or a tap, which snaps to a near dot, and all through a drag.
 *
 * A finger that comes down may be about to scroll the page. So it counts only once it is lifted, or
 * has moved more sideways than up or down. For a scroll the browser cancels the pointer.
 */
function followPointer(goTo) {
  let pressedAt = null;
  let isDragging = false;

  function goToPress() {
    goTo(layerOfDotNear(pressedAt) ?? layerAt(pressedAt));
  }

  chart.addEventListener("pointerdown", (event) => {
    chart.setPointerCapture(event.pointerId);
    pressedAt = pointOf(event);
    isDragging = false;
    if (event.pointerType === "mouse") {
      goToPress();
    }
  });

  chart.addEventListener("pointermove", (event) => {
    if (!chart.hasPointerCapture(event.pointerId)) {
      return;
    }
    const point = pointOf(event);
    const sideways = Math.abs(point.x - pressedAt.x);
    const scrolled = event.pointerType === "mouse" ? 0 : Math.abs(point.y - pressedAt.y);
    if (sideways > Math.max(DRAG_DISTANCE, scrolled)) {
      isDragging = true;
    }
    if (isDragging) {
      goTo(layerAt(point));
    }
  });

  chart.addEventListener("pointerup", (event) => {
    if (chart.hasPointerCapture(event.pointerId) && !isDragging) {
      goToPress();
    }
  });
}
