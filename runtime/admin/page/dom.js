// Describes elements, and brings the document into line with a description by changing only what differs, so that
// focus, selection and scroll positions outlast a refresh. A string only ever becomes a text node or an attribute.

const byId = (id) => document.getElementById(id);

// An attribute that is false, null or undefined is left out, and so is such a child. `key` tells siblings apart, and
// `onclick` and the like are handlers.
function h(tag, attributes, ...children) {
  const { key = "", ...rest } = attributes;
  return { tag, key: `${tag} ${key}`, attributes: rest, children };
}

const isAbsent = (value) => value === false || value === null || value === undefined;
const descriptions = new WeakMap();

function render(parent, ...children) {
  const wanted = children.flat(Infinity).filter((child) => !isAbsent(child))
    .map((child) => child.tag ? child : { key: "text", text: String(child) });
  const spare = Map.groupBy(parent.childNodes, (node) => descriptions.get(node)?.key);
  const nodes = wanted.map((child) => spare.get(child.key)?.shift() ?? createNode(parent, child));
  [...spare.values()].flat().forEach((node) => node.remove());
  nodes.forEach((node, index) => {
    putAt(parent, index, node);
    updateNode(node, wanted[index]);
  });
}

function createNode(parent, { tag }) {
  if (!tag) {
    return document.createTextNode("");
  }
  return document.createElementNS(tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI, tag);
}

function putAt(parent, index, node) {
  while (parent.childNodes[index] !== node) {
    // A node that is moved loses the focus, so the others move round it.
    if (node.contains(document.activeElement)) {
      node.after(parent.childNodes[index]);
    } else {
      parent.insertBefore(node, parent.childNodes[index] ?? null);
    }
  }
}

// Compared with the last description and not with the node, so that what the user opened stays open.
function updateNode(node, description) {
  const last = descriptions.get(node);
  descriptions.set(node, description);
  if (!description.tag) {
    if (node.data !== description.text) {
      node.data = description.text;
    }
    return;
  }
  for (const name of Object.keys({ ...last?.attributes, ...description.attributes })) {
    const value = description.attributes[name];
    if (name.startsWith("on")) {
      node[name] = value;
    } else if (isAbsent(value)) {
      node.removeAttribute(name);
    } else if (value !== last?.attributes[name]) {
      node.setAttribute(name, value);
    }
  }
  render(node, description.children);
}
