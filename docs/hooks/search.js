// Makes the search prefer whole words, and sections that have all of them. It runs in the theme's
// worker, where `lunr` is a global.
//
// The theme ends each word of a query with a wildcard, and lunr scores a rare completion above the
// word itself. So "info" would find "information-set" first, and "to" would find "tournaments".

const COMPLETION_WEIGHT = 0.02;
const OTHER_NUMBER_WEIGHT = 0.3;
const TOP_OF_PAGE_WEIGHT = 0.4; // the theme counts it 2.5 times as much as a section

/** Return "frame" for "frames", and "frames" for "frame". */
function otherNumber(word) {
  return word.endsWith("s") ? word.slice(0, -1) : `${word}s`;
}

/** Return the clauses that stand for one clause of a query. */
function weighted(clause) {
  if (clause.presence !== lunr.Query.presence.OPTIONAL || !clause.term.endsWith("*")) {
    return [clause];
  }
  const word = clause.term.slice(0, -1);
  return [
    { ...clause, term: word },
    { ...clause, term: otherNumber(word), boost: OTHER_NUMBER_WEIGHT },
    { ...clause, boost: COMPLETION_WEIGHT },
  ];
}

function isStopWord(clause) {
  return !lunr.stopWordFilter(clause.term.replace("*", ""));
}

/** Return the share of a query's words that a result has, in any form. */
function shareFound(result, words) {
  const terms = Object.keys(result.matchData.metadata);
  const stems = words.map((clause) => clause.term.replace(/s?\*$/, ""));
  const found = stems.filter((stem) => terms.some((term) => term.startsWith(stem)));
  return Math.max(found.length, 1) / words.length;
}

lunr.Index.prototype.search = function (text) {
  const { clauses } = new lunr.QueryParser(text, new lunr.Query(this.fields)).parse();
  // The last word may be half typed: "to" on its way to "tournament".
  const words = clauses.filter((clause) => clause === clauses.at(-1) || !isStopWord(clause));
  const results = this.query((query) => {
    query.clauses = words.flatMap(weighted);
  });
  for (const result of results) {
    const isSection = result.ref.includes("#");
    result.score *= shareFound(result, words) ** 2 * (isSection ? 1 : TOP_OF_PAGE_WEIGHT);
  }
  return results;
};
