// Users' text reaches the page only as text nodes, so none can become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Unlike `replaceChildren(...items)`, this takes any number of them.
export function fill(parent, items) {
  parent.replaceChildren();
  for (const item of items) parent.append(item);
}

export const number = (count) => count.toLocaleString("en");

// A reason quotes words of the text, which may run from right to left.
export function reasonList(reasons) {
  const items = reasons.map(([flag, reason]) => {
    const parts = reason.split(/(?<=“)([^”]+)(?=”)/);
    const words = parts.map((part, place) => (place % 2 ? element("bdi", {}, part) : part));
    return element("li", {}, element("b", {}, flag), " ", ...words);
  });
  return element("ul", { className: "reasons", dir: "ltr", lang: "en" }, ...items);
}
