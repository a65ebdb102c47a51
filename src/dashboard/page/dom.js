// Builds elements, and brings the document in step with them.
/* exported byId, element, patch */

// What is no attribute: handlers, a control's state, the `key` by which `patch` knows an element
// again, and the `drawing` of a plot, whose children are its own affair.
const PROPERTY = /^(on.*|checked|selected|key|drawing)$/;

// Children that are strings become text, never markup. Falsy children and attributes are left out.
function element(tag, attributes = {}, ...children) {
  const node = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  node.properties = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (PROPERTY.test(name)) node.properties[name] = value;
    else if (value || value === 0) node.setAttribute(name, value);
  }
  Object.assign(node, node.properties);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

function updateNode(node, model) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== model.data) node.data = model.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const {name, value} of model.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  for (const name of Object.keys({...node.properties, ...model.properties})) {
    const value = model.properties[name] ?? null;
    if (node[name] !== value) node[name] = value;
  }
  node.properties = model.properties;
  if (!node.drawing) patch(node, [...model.childNodes]);
}

// Makes the parent's children look like `models`. It keeps every node that it can, and with those
// the focus, scroll positions, selected text and a drag that is under way.
function patch(parent, models) {
  const kindOf = (node) => `${node.nodeName} ${node.key ?? node.id ?? ""}`;
  const spare = new Map();
  for (const node of parent.childNodes) {
    if (!spare.has(kindOf(node))) spare.set(kindOf(node), []);
    spare.get(kindOf(node)).push(node);
  }
  const nodes = models.flat(Infinity).filter(Boolean).map((model) => {
    const node = spare.get(kindOf(model))?.shift();
    if (node && node !== model) updateNode(node, model);
    return node ?? model;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  nodes.forEach((node, index) => {
    // A node that moves loses the focus, so the others make way for it.
    if (node.contains(document.activeElement)) {
      while (parent.childNodes[index] !== node) parent.childNodes[index].remove();
    }
    if (parent.childNodes[index] !== node) {
      parent.insertBefore(node, parent.childNodes[index] ?? null);
    }
  });
}

function byId(id) {
  return document.getElementById(id);
}
