// Where the frames of a flame graph stand: rows of boxes {node, left, width}, in shares of the graph's width.
/* global sum */
/* exported layOut, tellingRows, neighbour */
"use strict";

const THIN_ROW = 0.03, THIN_RECURSION = 0.25, THIN_ROWS_SHOWN = 4, MOST_ROWS = 48;

function childBoxes({node, left}, widthOf, narrowest) {
    const boxes = [...node.children.values()].map(child => ({node: child, width: widthOf(child)}))
        .filter(box => box.width >= narrowest).sort((a, b) => b.width - a.width);
    let next = left;
    for (const box of boxes) {
        box.left = next;
        next += box.width;
    }
    return boxes;
}

// `focus` and its callers fill their rows.
function layOut(scale, focus, narrowest) {
    const widthOf = node => scale.size(node) / scale.size(focus);
    const rows = [scale.tree.root, ...focus.path()].map(node => [{node, left: 0, width: 1}]);
    for (;;) {
        const row = rows[rows.length - 1].flatMap(box => childBoxes(box, widthOf, narrowest));
        if (!row.length)
            return rows;
        rows.push(row);
    }
}

// How many rows to show at first. A few very deep stacks must not push the rest of the page away.
function tellingRows(rows, focus) {
    const above = new Set(), widthOf = boxes => sum(boxes.map(box => box.width));
    let wide = 0;
    for (const row of rows.slice(0, focus.depth + MOST_ROWS)) {
        wide += widthOf(row) >= THIN_RECURSION || widthOf(row.filter(box => !above.has(box.node.label))) >= THIN_ROW;
        row.forEach(box => above.add(box.node.label));
    }
    const count = Math.min(wide + THIN_ROWS_SHOWN, focus.depth + MOST_ROWS);
    return rows.length <= count + THIN_ROWS_SHOWN ? rows.length : count;
}

// The box that a key leads to from `node`, if any.
function neighbour(rows, node, key) {
    const row = rows[node.depth], place = row.findIndex(box => box.node === node);
    const moves = {
        ArrowLeft: () => row[place - 1],
        ArrowRight: () => row[place + 1],
        ArrowUp: () => (rows[node.depth - 1] || []).find(box => box.node === node.parent),
        ArrowDown: () => (rows[node.depth + 1] || []).find(box => box.node.parent === node),
    };
    return moves[key]();
}
