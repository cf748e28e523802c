// Sessions as the rows of a tree. No recursion, since a chain of helpers can be deep.
import { sumSpend } from "../format.js";
import { isActive } from "./activity.js";

const byAge = (a, b) => a.session.created_at - b.session.created_at || (a.session.id < b.session.id ? -1 : 1);

/** Each session's node, with its subtree's `spend`, `size` and `approvals`, and whether any of it is `active`. */
export function grow(sessions) {
  const nodes = new Map();
  for (const session of sessions.values()) nodes.set(session.id, { session, children: [], depth: 0 });
  const roots = [];
  for (const node of nodes.values()) {
    node.parent = nodes.get(node.session.parent_id);
    (node.parent?.children ?? roots).push(node);
  }
  const parentsFirst = [...roots];
  for (const node of parentsFirst) {
    for (const child of node.children.sort(byAge)) {
      child.depth = node.depth + 1;
      parentsFirst.push(child);
    }
  }
  for (const node of parentsFirst.reverse()) {
    const { session, children } = node;
    node.spend = sumSpend([session.spend, ...children.map((child) => child.spend)]);
    node.size = children.reduce((sum, child) => sum + child.size, 1);
    node.approvals = children.reduce((sum, child) => sum + child.approvals, session.approvals);
    node.active = isActive(session) || children.some((child) => child.active);
  }
  roots.sort((a, b) => b.active - a.active || byAge(b, a));
  return { nodes, roots };
}

/** The rows to show, in order. With `matches`, only the nodes that pass it, and their ancestors. */
export function flatten({ nodes, roots }, { isOpen, matches }) {
  const kept = new Set();
  for (const node of matches ? nodes.values() : []) {
    if (matches(node.session)) for (let up = node; up && !kept.has(up); up = up.parent) kept.add(up);
  }
  const keep = (siblings) => (matches ? siblings.filter((node) => kept.has(node)) : siblings);
  const rows = [];
  const stack = [];
  const push = (siblings) => {
    for (let at = siblings.length; at > 0; at--)
      stack.push({ node: siblings[at - 1], position: at, siblings: siblings.length });
  };
  push(keep(roots));
  while (stack.length) {
    const row = stack.pop();
    const children = keep(row.node.children);
    rows.push({ ...row, id: row.node.session.id, open: children.length ? isOpen(row.node) : null });
    if (rows.at(-1).open) push(children);
  }
  return rows;
}
