// The shaded passage and the passage-to-question matrix, linked both ways.
import { element, percent } from "./common.js";

const MAX_CELLS = 12000;
const NAMES = { start: "p(start)", end: "p(end)", question_to_passage: "question-to-passage attention" };

function paint(node, strength) {
  node.style.setProperty("--strength", Math.sqrt(strength)); // the root keeps small values visible
}

export function attention(view, shade) {
  const characters = Array.from(view.passage); // offsets count code points, as Python does
  const text = (start, end) => characters.slice(start, end).join("");
  const [best] = view.answers;
  const inAnswer = ([start, end]) => start < best.end && end > best.start;
  const a = view.passage_to_question;
  const values = view[shade] ?? view.offsets.map(() => 0);
  const resting = view[shade] ? `Shaded by ${NAMES[shade]}. Point at a word, or focus the text and use the arrow keys.` : "This network has no question-to-passage attention.";
  const caption = element("p", { className: "caption", ariaLive: "polite" }, resting);

  const passage = element("p", { className: "passage", tabIndex: 0, dir: "auto", ariaLabel: "Passage" });
  const marked = element("mark");
  const words = view.offsets.map(([start, end], t) => {
    const word = element("span", { className: "word", onmouseenter: () => point(t, null) }, text(start, end));
    const gap = text(view.offsets[t - 1]?.[1] ?? 0, start);
    if (!inAnswer([start, end])) passage.append(gap, word);
    else if (marked.parentNode) marked.append(gap, word);
    else passage.append(gap, marked), marked.append(word);
    return word;
  });

  // A long passage shows the columns around the answer.
  const width = Math.floor(MAX_CELLS / view.question_tokens.length);
  const first = Math.max(0, Math.min(view.offsets.findIndex(inAnswer) - (width >> 1), words.length - width));
  const columns = [...words.keys()].slice(first, first + width);
  const heads = new Map(columns.map((t) => [t, element("th", { scope: "col", className: inAnswer(view.offsets[t]) ? "answer" : "", onmouseenter: () => point(t, null) }, element("span", {}, words[t].textContent))]));
  const asked = view.question_tokens.map((token, j) => element("th", { scope: "row", onmouseenter: () => point(null, j) }, token));
  const cell = (t, j) => {
    const node = element("td", { onmouseenter: () => point(t, j) });
    paint(node, a[t][j]);
    return node;
  };
  const rows = a ? asked.map((head, j) => element("tr", {}, head, columns.map((t) => cell(t, j)))) : [];
  const grid = element("table", {}, rows, element("tr", {}, element("th", { scope: "row" }), [...heads.values()]));
  const matrix = element("div", { className: "matrix", tabIndex: 0, ariaLabel: "Passage-to-question attention" }, grid);

  // Passage token t, question token j, both or neither.
  let at = [null, null];
  function point(t, j) {
    at = [t, j];
    const byQuestion = a && j !== null;
    passage.classList.toggle("linked", Boolean(byQuestion));
    words.forEach((word, each) => {
      paint(word, byQuestion ? a[each][j] : values[each]);
      word.classList.toggle("pointed", each === t);
      heads.get(each)?.classList.toggle("pointed", each === t);
    });
    asked.forEach((head, each) => {
      paint(head, a && t !== null ? a[t][each] : 0);
      head.classList.toggle("pointed", each === j);
    });
    caption.textContent = describe(t, byQuestion ? j : null);
  }

  function describe(t, j) {
    if (t === null) return j === null ? resting : `Shaded by how much each word attends to “${view.question_tokens[j]}”.`;
    const word = `“${words[t].textContent}”`;
    if (j !== null) return `${word} gives ${percent(a[t][j])} of its attention to “${view.question_tokens[j]}”.`;
    const figures = Object.keys(NAMES).filter((key) => view[key]).map((key) => `${NAMES[key]} ${percent(view[key][t])}`);
    const most = a ? `; attends most to “${view.question_tokens[a[t].indexOf(Math.max(...a[t]))]}”` : "";
    return `${word}: ${figures.join(", ")}${most}.`;
  }

  const moved = (place, step, count) => (step ? Math.max(0, Math.min(count - 1, (place ?? -1) + step)) : place);
  for (const area of [passage, matrix]) {
    area.onmouseleave = area.onblur = () => point(null, null);
    area.onkeydown = (event) => {
      const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      if (!step) return;
      event.preventDefault();
      point(moved(at[0], step[0], words.length), moved(at[1], step[1], asked.length));
      if (heads.has(at[0])) matrix.scrollLeft = heads.get(at[0]).offsetLeft - matrix.clientWidth / 2;
    };
  }
  point(null, null);
  const part = columns.length < words.length ? ` (the ${columns.length} words around the answer)` : "";
  return [passage, caption, ...(a ? [element("h3", {}, `Passage-to-question attention${part}`), matrix] : [])];
}
