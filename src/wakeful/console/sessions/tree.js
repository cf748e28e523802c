// The session tree. Only the rows in view are in the document, and the focus stays on the tree itself.
import { h } from "../dom.js";
import { sessionName } from "../format.js";
import { icon } from "../icons.js";
import { keyed } from "../live.js";
import { look, ownerBadge, relativeTime, spendFigure } from "../widgets.js";
import { activityOf, stateOf } from "./activity.js";

const OVERSCAN = 6;
const DEEPEST_INDENT = 6;

export function sessionTree({ onToggle, signal }) {
  const canvas = h("div", { class: "tree-rows", role: "none" });
  const element = h("div", { class: "tree", role: "tree", "aria-label": "Sessions", tabindex: 0 }, canvas);
  const show = keyed(canvas, renderRow);
  let rows = [];
  let cursor;
  let selected;
  let pressed = false;

  const rowHeight = () => Number.parseFloat(getComputedStyle(canvas).getPropertyValue("--row"));
  const indexOf = (id) => rows.findIndex((row) => row.id === id);

  function draw() {
    if (pressed || !element.clientHeight) return;
    const height = rowHeight();
    const start = Math.max(Math.floor(element.scrollTop / height) - OVERSCAN, 0);
    const inView = rows.slice(start, start + Math.ceil(element.clientHeight / height) + 2 * OVERSCAN);
    canvas.style.paddingTop = `${start * height}px`;
    show(inView.map((row) => describe(row, draw)));
    for (const row of canvas.children) {
      row.ariaSelected = row.dataset.id === selected;
      row.classList.toggle("cursor", row.dataset.id === cursor);
    }
    element.setAttribute("aria-activedescendant", inView.some((row) => row.id === cursor) ? `row-${cursor}` : "");
  }

  function moveTo(index) {
    const at = Math.max(Math.min(index, rows.length - 1), 0);
    cursor = rows[at]?.id;
    const top = at * rowHeight();
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + rowHeight() - element.clientHeight));
    draw();
  }

  function open(id) {
    location.hash = `/sessions/${id}`;
  }

  element.addEventListener("keydown", (event) => {
    const at = Math.max(indexOf(cursor), 0);
    const row = rows[at];
    const screenful = Math.floor(element.clientHeight / rowHeight());
    const action = {
      ArrowDown: () => moveTo(at + 1),
      ArrowUp: () => moveTo(at - 1),
      PageDown: () => moveTo(at + screenful),
      PageUp: () => moveTo(at - screenful),
      Home: () => moveTo(0),
      End: () => moveTo(rows.length),
      ArrowRight: () => (row.open === false ? onToggle(row.id, true) : row.open && moveTo(at + 1)),
      ArrowLeft: () =>
        row.open ? onToggle(row.id, false) : row.node.parent && moveTo(indexOf(row.node.session.parent_id)),
      Enter: () => open(row.id),
    }[event.key];
    if (!action || !row || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  });
  element.addEventListener("focus", () => element.matches(":focus-visible") && moveTo(indexOf(cursor)));
  element.addEventListener("click", (event) => {
    const row = event.target.closest(".tree-row");
    if (!row) return;
    cursor = row.dataset.id;
    if (!row.ariaExpanded || !event.target.closest(".twisty")) return;
    event.preventDefault();
    onToggle(cursor, row.ariaExpanded === "false");
  });
  // A row that is redrawn between a press and its release would get no click.
  canvas.addEventListener("pointerdown", (event) => {
    pressed = event.button === 0 && !event.ctrlKey;
  });
  const release = () => {
    if (pressed) setTimeout(draw);
    pressed = false;
  };
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, release, { signal });
  element.addEventListener("scroll", draw);
  const resizes = new ResizeObserver(draw);
  resizes.observe(element);
  signal.addEventListener("abort", () => resizes.disconnect());

  return {
    element,
    /** With `scroll`, goes to the selected row, and says whether it is there. */
    update(next, selectedId, scroll) {
      rows = next;
      canvas.style.height = `calc(${rows.length} * var(--row))`;
      selected = selectedId;
      const found = scroll && indexOf(selected) >= 0;
      if (found) moveTo(indexOf(selected));
      else draw();
      return found;
    },
  };
}

/** All that a row shows, so that it is redrawn only when that changes. */
function describe({ id, node, open, position, siblings }, redraw) {
  const { session } = node;
  return {
    id,
    open,
    position,
    siblings,
    depth: node.depth,
    name: sessionName(session),
    title: session.title,
    owner: session.owner,
    state: stateOf(session),
    activity: activityOf(session, redraw),
    spend: node.spend,
    updated: session.updated_at,
    folded: open === false ? node.size - 1 : 0,
    foldedApprovals: open === false ? node.approvals - session.approvals : 0,
  };
}

function renderRow(row) {
  const { word, shape, tone } = look(row.state);
  return h(
    "a",
    {
      class: ["tree-row", tone, !row.depth && "root"],
      id: `row-${row.id}`,
      href: `#/sessions/${row.id}`,
      tabindex: -1,
      role: "treeitem",
      "aria-level": row.depth + 1,
      "aria-posinset": row.position,
      "aria-setsize": row.siblings,
      "aria-expanded": row.open === null ? null : String(row.open),
      dataset: { id: row.id },
      style: { "--depth": Math.min(row.depth, DEEPEST_INDENT) },
    },
    h("span", { class: "twisty" }, row.open !== null && icon("chevron")),
    h(
      "span",
      { class: "row-name" },
      h("bdi", { class: "truncate" }, row.name),
      !row.depth && ownerBadge(row),
      row.folded > 0 &&
        h(
          "span",
          { class: ["badge", row.foldedApprovals && "warn"] },
          `+${row.folded}`,
          row.foldedApprovals > 0 && " · needs you",
        ),
      h("span", { class: "row-title truncate" }, row.title),
    ),
    h("span", { class: "row-state" }, icon(shape), word),
    h("span", { class: "row-activity truncate", title: row.activity }, row.activity),
    h("span", { class: "row-cost" }, spendFigure(row.spend)),
    h("span", { class: "row-time" }, relativeTime(row.updated)),
  );
}
