import { address, api, byId, element, say } from "./common.js";

let info;
let latest = 0;
const form = () => byId("filters");

export function start(given) {
  info = given;
  form().elements.source.append(...info.sources.map((source) => new Option(source)));
  byId("disagree-label").hidden = info.readers.length < 2;
  let typing;
  const apply = () => (location.hash = address("mistakes", Object.fromEntries(new FormData(form()))));
  form().oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(apply, target.name === "text" ? 300 : 0);
  };
  form().onsubmit = (event) => event.preventDefault();
}

export async function show(given) {
  const mine = ++latest;
  const state = { source: info.sources[0], ...given };
  const { source, kind, word, text, disagree } = form().elements;
  const status = byId("mistakes-status");
  source.value = state.source;
  if (document.activeElement !== text) text.value = state.text ?? "";
  disagree.checked = Boolean(state.disagree);
  try {
    const result = await api(`mistakes?${new URLSearchParams(state)}`);
    if (mine !== latest) return;
    byId("progress").hidden = Boolean(result.rows);
    byId("rows").replaceChildren(...(result.rows ?? []).map((row) => card(row, state.source)));
    byId("pages").replaceChildren(...(result.pages > 1 ? pages(result, state) : []));
    offer(kind, result.kinds ?? [], state.kind);
    offer(word, result.words ?? [], state.word);
    if (result.rows) return say(status, summary(result));
    Object.assign(byId("progress"), { max: result.total, value: result.done });
    say(status, `Answering: ${result.done.toLocaleString()} of ${result.total.toLocaleString()} questions. The Ask tab works meanwhile.`);
    setTimeout(() => mine === latest && show(state), 400);
  } catch (error) {
    byId("progress").hidden = true;
    byId("rows").replaceChildren();
    say(status, error.message, true);
  }
}

function offer(select, counts, chosen = "") {
  select.replaceChildren(new Option("any", ""), ...counts.map(([name, count]) => new Option(`${name} (${count.toLocaleString()})`, name)));
  select.value = chosen;
}

function summary({ matching, total, scores }) {
  if (!matching) return "No question matches. Clear a filter to see more.";
  const means = scores.map((each, n) => (each ? ` ${info.readers[n]}: EM ${each[0].toFixed(1)}, F1 ${each[1].toFixed(1)}.` : ""));
  return `${matching.toLocaleString()} of ${total.toLocaleString()} questions, worst first.${means.join("")}`;
}

function pages({ page, pages: count }, state) {
  const link = (label, to) => to >= 1 && to <= count && element("a", { href: address("mistakes", { ...state, page: to }), onclick: () => scrollTo(0, 0) }, label);
  return [link("Previous", page - 1), element("span", {}, `Page ${page} of ${count}`), link("Next", page + 1)].filter(Boolean);
}

function card(row, source) {
  const [first] = row;
  const gold = first.gold === null ? "not labelled" : first.gold.join(" / ") || "no answer";
  const answers = row.map((each, n) =>
    element(
      "div",
      {},
      element(
        "p",
        {},
        row.length > 1 ? `${info.readers[n]}: ` : "Predicted: ",
        element("span", { className: "predicted" }, each.prediction || "no answer"),
        " ",
        element("small", {}, each.kind, each.f1 !== null && `, F1 ${each.f1.toFixed(0)}`, each.score !== null && `, score ${each.score.toFixed(2)}`),
      ),
      marked(each),
    ),
  );
  return element(
    "article",
    {},
    element("h2", {}, element("a", { href: address("ask", { source, id: first.id }), title: "Open in Ask" }, first.question || "(empty question)")),
    element("p", {}, "Gold: ", element("span", { className: "gold" }, gold)),
    element("div", { className: "sides" }, answers),
  );
}

function marked(detail) {
  const passage = element("p", { className: "passage", dir: "auto" });
  let reached = 0;
  for (const [base, text] of detail.excerpts) {
    const characters = Array.from(text);
    if (base > reached) passage.append("… ");
    reached = base + characters.length;
    const inside = [...detail.gold_spans.flat(), detail.start, detail.end].filter((at) => at > base && at < reached);
    const borders = [...new Set([base, ...inside, reached])].sort((x, y) => x - y);
    borders.slice(0, -1).forEach((at, n) => {
      const gold = detail.gold_spans.some(([start, end]) => start <= at && at < end);
      const predicted = detail.start <= at && at < detail.end;
      const className = `${gold ? "gold" : ""} ${predicted ? "predicted" : ""}`;
      passage.append(element("span", { className }, characters.slice(at - base, borders[n + 1] - base).join("")));
    });
  }
  if (reached < detail.length) passage.append(" …");
  return passage;
}
