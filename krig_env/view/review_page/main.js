// The page's state, and the controls that change it.

// The state is kept in the browser's history, so that Back returns to the same screen. The file may
// have been written anew since, so a state names its review by the digest of the content.
const digest = document.body.dataset.digest;
const firstState = { digest, layer: review.mistakes[0]?.layer ?? 0, reveal: false };
const state = history.state?.digest === digest ? history.state : firstState;
const SAVE_DELAY = 100; // milliseconds; a browser limits how often its history may be written
let saveTimer = null;

/** Make the board, the chart and every control show the state. */
function render() {
  byId("slider").value = state.layer;
  byId("reveal").checked = state.reveal;
  showStep(review.steps[state.layer], state.reveal);
  moveCursor(state.layer);
  review.mistakes.forEach((mistake, index) => {
    byId("mistakes").children[index].setAttribute("aria-current", mistake.layer === state.layer);
  });

  clearTimeout(saveTimer);
  saveTimer = setTimeout(() => history.replaceState(state, ""), SAVE_DELAY);
}

function layOut() {
  reserveRoom(state.reveal);
  drawChart();
  render();
}

function goTo(layer) {
  state.layer = Math.max(0, Math.min(lastLayer, layer));
  render();
}

/** On a phone the list is under the board, so a tap on it must bring the verdict back in view. */
function scrollToStep() {
  const step = byId("step").getBoundingClientRect();
  if (step.top < 0 || step.bottom > window.innerHeight) {
    byId("controls").scrollIntoView();
  }
}

function listMistakes() {
  for (const mistake of review.mistakes) {
    const button = element("button", "", mistake.text);
    button.addEventListener("click", () => {
      goTo(mistake.layer);
      scrollToStep();
    });
    byId("mistakes").append(button);
  }
  byId("no-mistakes").hidden = review.mistakes.length > 0;
  for (const node of document.querySelectorAll("#mistakes-section, .about-advice")) {
    node.hidden = !hasAdvice;
  }
}

function onKey(event) {
  const targets = {
    ArrowLeft: state.layer - 1,
    ArrowRight: state.layer + 1,
    Home: 0,
    End: lastLayer,
  };
  const isBrowserShortcut = event.altKey || event.metaKey;
  if (event.key in targets && !isBrowserShortcut) {
    event.preventDefault();
    goTo(targets[event.key]);
  }
}

/** A browser moves a slider under a finger at once. If that finger scrolls, the move is undone. */
function connectSlider() {
  const slider = byId("slider");
  let layerBeforePress = state.layer;
  slider.max = lastLayer;
  slider.addEventListener("input", () => goTo(slider.valueAsNumber));
  slider.addEventListener("pointerdown", () => {
    layerBeforePress = state.layer;
  });
  slider.addEventListener("pointercancel", () => goTo(layerBeforePress));
}

function connectControls() {
  connectSlider();
  byId("previous").addEventListener("click", () => goTo(state.layer - 1));
  byId("next").addEventListener("click", () => goTo(state.layer + 1));
  byId("reveal").addEventListener("change", (event) => {
    state.reveal = event.target.checked;
    layOut();
  });
  followPointer(goTo);
  window.addEventListener("keydown", onKey);
  window.addEventListener("resize", layOut);
}

document.title = `${review.title}: Krig review`;
byId("title").textContent = review.title;
byId("summary").textContent = review.summary;
byId("war-rule").textContent = review.warRule;
byId("about-jokers").hidden = !review.hasJokers;
writeLegend();
buildBoard();
listMistakes();
connectControls();
layOut();
