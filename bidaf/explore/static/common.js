// Text only ever enters the page as text nodes, so nobody's passage can become markup.
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const byId = (id) => document.getElementById(id);

export function say(status, text, isError = false) {
  status.textContent = text;
  status.className = isError ? "error" : "";
}

export async function api(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, body && post).catch(() => {
    throw new Error("The server did not answer. Start bidaf explore again, then reload.");
  });
  const result = await response.json();
  if (!response.ok) throw new Error(result.error[0].toUpperCase() + result.error.slice(1));
  return result;
}

// A view's whole state is in its address, so that it can be reloaded or bookmarked.
export function address(view, state) {
  return `#${view}?${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
}

export const percent = (chance) => `${Math.round(100 * chance)}%`;

export function table(header, rows) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, row("th", header), rows.map((cells) => row("td", cells)));
}
