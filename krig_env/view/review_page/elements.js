// The review's content, and helpers that build the page's elements. See content.py for its fields.

const review = JSON.parse(document.getElementById("content").textContent);
const lastLayer = review.steps.length - 1;
const hasAdvice = review.adviser !== null;

const MEASURED_TEXTS = 20;

function byId(id) {
  return document.getElementById(id);
}

/** Make an HTML element. Children are nodes or plain text, so no content can become markup. */
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/** Make an element of the chart. */
function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS(byId("chart").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

/** Make an element as tall as the longest of these texts, so that nothing moves when it changes. */
function reserveHeight(node, texts) {
  const longestFirst = [...new Set(texts)].sort((a, b) => b.length - a.length);
  node.style.height = "";
  let height = 0;
  for (const text of longestFirst.slice(0, MEASURED_TEXTS)) {
    node.textContent = text;
    height = Math.max(height, node.getBoundingClientRect().height);
  }
  node.style.height = `${height}px`;
}
