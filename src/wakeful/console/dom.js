// Builds elements. A string is always text: nothing here parses markup.

/**
 * `props`: `class` (a string, or a list whose falsy items are dropped), `style` (CSS names to values), `dataset`,
 * `onclick` and the like (functions), `value`, and attributes. Null, undefined and false are left out, as props and as
 * children. Children may be nested in lists.
 */
export function h(tag, props, ...children) {
  return build(document.createElement(tag), props, children);
}

export function svg(tag, props, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);
}

/** Replaces an element's children, which are given as to `h`. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (present(child)) element.append(child);
  return element;
}

const present = (value) => value !== null && value !== undefined && value !== false;

function build(element, props, children) {
  fill(element, children);
  for (const [name, value] of Object.entries(props ?? {})) {
    if (!present(value)) continue;
    if (name === "class") element.setAttribute("class", [value].flat().filter(Boolean).join(" "));
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (name === "dataset") Object.assign(element.dataset, value);
    else if (name === "value") element.value = value;
    else if (name.startsWith("on")) element.addEventListener(name.slice(2).toLowerCase(), value);
    else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
  }
  return element;
}
