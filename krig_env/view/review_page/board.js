// One step of the game: its verdict, a row of cards for each seat, and the adviser's figures.

const LARGEST_SMALL_HAND = 4; // a larger one gets a line of its own, above the table
const NARROWEST_CARD = 23; // pixels, with its gap: "10" can still be read

const longestWar = review.steps.reduce(
  (most, step) => Math.max(most, ...step.seats.map((row) => row.table.length)),
  1,
);

/** Make a card. Without a face it shows its back. */
function cardElement(face, marks) {
  const card = element("span", "card", face === "joker" ? "★" : (face ?? ""));
  card.classList.toggle("back", face === null);
  for (const [mark, applies] of Object.entries(marks)) {
    card.classList.toggle(mark, applies);
  }
  return card;
}

function handCards(step, seat, reveal) {
  const row = step.seats[seat];
  const isReviewed = seat === review.seat;
  const isKnown = isReviewed || reveal;
  return row.hand.map((face, slot) =>
    cardElement(isKnown ? face : null, {
      laid: isKnown && slot === row.laidSlot,
      better: isReviewed && slot === step.choice?.betterSlot,
    }),
  );
}

function tableCards(step, seat, reveal) {
  // A seat knows its own face-down cards only if it laid them from a hand.
  const knowsDownCards = reveal || (seat === review.seat && review.handSize > 0);
  return step.seats[seat].table.map((card) =>
    cardElement(card.faceUp || knowsDownCards ? card.face : null, {
      laid: card.isNew,
      down: !card.faceUp && knowsDownCards,
    }),
  );
}

function pileText(row) {
  return `pile, top first: ${row.pile || "empty"}`;
}

function heldText(row) {
  if (row.out) {
    return "out";
  }
  return row.held === 1 ? "1 card" : `${row.held} cards`;
}

/** Make a seat's row, without its cards. */
function seatElement(seat) {
  const name = element("div", "name", `Seat ${seat}`, element("small", "held"));
  const hand = element("div", "hand", element("small", "", "hand"), element("div", "cards"));
  const table = element("div", "table", element("small", "", "table"), element("div", "cards"));
  const row = element("div", "seat", name, hand, table, element("small", "pile"));
  hand.hidden = review.handSize === 0;
  if (seat === review.seat) {
    row.classList.add("reviewed");
    name.append(element("span", "you", "you"));
  }
  return row;
}

function buildBoard() {
  const seats = byId("seats");
  seats.style.setProperty("--hand-size", review.handSize);
  seats.classList.toggle("large-hands", review.handSize > LARGEST_SMALL_HAND);
  seats.append(...review.steps[0].seats.map((_, seat) => seatElement(seat)));
  byId("advice").hidden = !hasAdvice;
  byId("verdict").hidden = !hasAdvice;
}

/** Return how many cards of a war fit side by side on a seat's table. */
function cardsPerLine() {
  const width = document.querySelector(".table .cards").clientWidth;
  return Math.max(1, Math.floor(width / NARROWEST_CARD));
}

/** Make room for the longest text and war. Call it when the width or `reveal` changes. */
function reserveRoom(reveal) {
  byId("seats").style.setProperty("--table-lines", Math.ceil(longestWar / cardsPerLine()));
  const verdicts = review.steps.map((step) => step.verdict);
  const news = review.steps.map((step) => step.news);
  reserveHeight(byId("verdict"), verdicts);
  reserveHeight(byId("news"), news);
  document.querySelectorAll(".pile").forEach((pile, seat) => {
    pile.hidden = !reveal;
    const piles = reveal ? review.steps.map((step) => pileText(step.seats[seat])) : [];
    reserveHeight(pile, piles);
  });
}

function showSeat(rowElement, step, seat, reveal) {
  const row = step.seats[seat];
  const table = rowElement.querySelector(".table .cards");
  rowElement.classList.toggle("out", row.out);
  rowElement.querySelector(".held").textContent = heldText(row);
  rowElement.querySelector(".pile").textContent = reveal ? pileText(row) : "";
  rowElement.querySelector(".hand .cards").replaceChildren(...handCards(step, seat, reveal));
  table.replaceChildren(...tableCards(step, seat, reveal));
  table.style.setProperty("--columns", Math.min(row.table.length, cardsPerLine()) || 1);
}

/** Make a row of the advice. A slot without a card gets an empty one, to keep the height. */
function optionRow(step, slot) {
  const option = step.choice?.options[slot];
  if (option === undefined) {
    return element("tr", "", element("td", ""), element("td", ""), element("td", ""));
  }
  let mark = "";
  if (slot === step.seats[review.seat].laidSlot) {
    mark = "laid";
  } else if (slot === step.choice.betterSlot) {
    mark = "better";
  }
  return element(
    "tr",
    mark,
    element("td", "", mark ? `${option.name} (${mark})` : option.name),
    element("td", "", `${option.value}%`),
    element("td", "", `${option.probability}%`),
  );
}

function showStep(step, reveal) {
  const isMistake = step.choice !== null && step.choice.betterSlot !== null;
  byId("heading").textContent = step.heading;
  byId("subheading").textContent = step.subheading;
  byId("verdict").textContent = step.verdict;
  byId("verdict").classList.toggle("mistake", isMistake);
  byId("news").textContent = step.news;
  document.querySelectorAll(".seat").forEach((rowElement, seat) => {
    showSeat(rowElement, step, seat, reveal);
  });

  const rows = Array.from({ length: review.handSize }, (_, slot) => optionRow(step, slot));
  byId("options").replaceChildren(...rows);
  byId("advice").classList.toggle("mistake", isMistake);
  byId("advice").classList.toggle("idle", step.choice === null);
}
