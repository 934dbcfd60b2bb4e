// h builds an element. A child that is no node becomes a text node: nothing here ever parses markup.
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name === "style") {
      // The content policy forbids the attribute, but not the object model.
      element.style.cssText = value;
    } else if (value === true) {
      element.setAttribute(name, "");
    } else if (value !== false && value != null) {
      element.setAttribute(name, value);
    }
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

// patch makes the live tree look like the next, touching only what differs. Focus, a selection that is about to be
// copied, and the place of a screen reader all survive an update.
export function patch(live, next) {
  const focused = document.activeElement;
  patchChildren(live, next);
  if (focused?.isConnected && document.activeElement !== focused) focused.focus({ preventScroll: true });
}

const keyOf = (node) => node.dataset?.key ?? (node.id || undefined);

function patchChildren(live, next) {
  const wanted = [...next.childNodes];
  const keys = new Set(wanted.map(keyOf));
  const keyed = new Map();
  for (const node of [...live.childNodes]) {
    const key = keyOf(node);
    if (key && keys.has(key)) keyed.set(key, node);
    else if (key) node.remove();
  }
  let cursor = live.firstChild;
  for (const node of wanted) {
    const match = keyOf(node) ? keyed.get(keyOf(node)) : cursor && !keyOf(cursor) ? cursor : undefined;
    if (match?.nodeName !== node.nodeName) {
      live.insertBefore(node, cursor);
      continue;
    }
    if (match === cursor) cursor = cursor.nextSibling;
    else live.insertBefore(match, cursor);
    patchNode(match, node);
  }
  while (cursor) {
    const stale = cursor;
    cursor = cursor.nextSibling;
    stale.remove();
  }
}

function patchNode(live, next) {
  if (live.nodeType === Node.TEXT_NODE) {
    if (live.data !== next.data) live.data = next.data;
    return;
  }
  if (live.isEqualNode(next)) return;
  for (const name of live.getAttributeNames()) {
    // The viewer opens and closes a <details>.
    if (!next.hasAttribute(name) && name !== "open") live.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (live.getAttribute(name) === value) continue;
    if (name === "style") live.style.cssText = value;
    else live.setAttribute(name, value);
  }
  patchChildren(live, next);
}
