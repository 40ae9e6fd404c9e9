import { address, api, byId, element, percent, say, table } from "./common.js";
import { attention } from "./attention.js";

let info;
let latest = 0; // a slow reply to an earlier question must not replace a later one
let cached = {};
const shade = () => byId("ask-form").elements.shade;

export function start(given) {
  info = given;
  byId("example").append(...info.examples.map((each, n) => new Option(each.question, n)));
  byId("search-label").hidden = !info.paragraphs;
  byId("search-label").lastElementChild.textContent = `Search my ${info.paragraphs.toLocaleString()} paragraphs`;

  byId("ask-form").onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  byId("example").onchange = ({ target }) => {
    if (!target.value) return;
    byId("question").value = info.examples[target.value].question;
    byId("passage").value = info.examples[target.value].passage;
    byId("search").checked = false;
    submit();
  };
  byId("search").onchange = ({ target }) => (byId("passage-label").hidden = target.checked);
  byId("ner").onchange = byId("shade").onchange = () => byId("question").value && submit();
}

function submit() {
  const search = byId("search").checked;
  const state = {
    question: byId("question").value,
    passage: search ? "" : byId("passage").value,
    search: search && "1",
    ner: byId("ner").checked && "1",
    shade: shade().value,
  };
  if (location.hash === address("ask", state)) show(state);
  else location.hash = address("ask", state);
}

export async function show(state) {
  const mine = ++latest;
  const status = byId("ask-status");
  try {
    if (state.id) state = { ...state, ...(await api(`question?${new URLSearchParams(state)}`)) };
    const search = Boolean(info.paragraphs && (state.search || !state.question));
    byId("question").value = state.question ?? "";
    byId("passage").value = state.passage ?? "";
    byId("search").checked = byId("passage-label").hidden = search;
    byId("ner").checked = Boolean(state.ner);
    shade().value = state.shade ?? "start";
    if (!state.question) {
      byId("views").replaceChildren();
      return say(status, search ? "Type a question about your documents." : "Paste a passage and type a question, or pick an example.");
    }

    say(status, state.ner ? "Reading… The NER model takes a few seconds to load the first time." : "Reading…");
    const asked = { question: state.question, passage: search ? null : state.passage || "", ner: Boolean(state.ner) };
    const key = JSON.stringify(asked);
    const { views } = cached.key === key ? cached : await api("inspect", asked);
    if (mine !== latest) return;
    cached = { key, views };
    byId("views").replaceChildren(...views.map((view, n) => card(view, info.readers[n])));
    for (const matrix of document.querySelectorAll(".matrix")) {
      matrix.scrollLeft = (matrix.querySelector(".answer")?.offsetLeft ?? 0) - matrix.clientWidth / 2;
    }
    say(status, state.gold ? `Gold: ${[...new Set(state.gold)].join(" / ") || "no answer"}` : "");
  } catch (error) {
    if (mine !== latest) return;
    byId("views").replaceChildren();
    say(status, error.message, true);
  }
}

const sureness = (answer) =>
  answer.confidence === null ? `score ${answer.score.toFixed(2)}` : `${percent(answer.confidence)} confident`;

function place(answer) {
  return [answer.file, answer.line && `line ${answer.line}`, answer.page && `page ${answer.page}`].filter(Boolean).join(", ");
}

function card(view, name) {
  const [best, ...others] = view.found.length ? view.found : view.answers;
  const alternatives = others.map((each) => element("li", {}, each.text, " ", element("small", {}, sureness(each), " ", place(each))));
  return element(
    "article",
    {},
    element("small", {}, name),
    view.doubtful && best.text && element("p", { className: "doubt" }, "The text probably has no answer. The best guess is:"),
    element("h2", {}, best.text || "No answer", " ", element("small", {}, sureness(best), " ", place(best))),
    attention(view, shade().value),
    others.length > 0 && [element("h3", {}, "Alternatives"), element("ol", { className: "alternatives" }, alternatives)],
    view.ner && reweighting(view.ner),
  );
}

function reweighting(why) {
  const labels = Object.entries(why.expected).map(([label, p]) => (why.expected_by === "head" ? `${label} ${percent(p)}` : label));
  const entities = why.entities.map(([text, label]) =>
    element("li", { className: label in why.expected ? "wanted" : "" }, text, " ", element("small", {}, label)),
  );
  const arrow = (move) => (Math.abs(move.after - move.before) < 5e-4 ? "" : move.after > move.before ? "up" : "down");
  return [
    element("h3", {}, "NER filter"),
    element("p", {}, `Expected, by the ${why.expected_by}: ${labels.join(", ") || "no kind of entity, so nothing moves"}. `, why.clarification),
    element("ul", { className: "entities" }, entities),
    table(["Span", "Before", "After", "Moved"], why.moves.map((m) => [m.text, m.before.toFixed(3), m.after.toFixed(3), arrow(m)])),
  ];
}
