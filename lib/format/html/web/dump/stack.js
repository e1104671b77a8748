// A stack's table: what can be searched in it, and its text for a ticket.
/* global element */
/* exported readStack, stackText, copyText */
"use strict";

const WIDEST_PADDING = 48;

// A cell that shortens a name has the whole of it as its title.
function readFrame(row) {
    const [number, call, source, origin] = row.cells;
    const name = call.title || call.firstChild.textContent;
    const rest = [...call.childNodes].slice(1).map(node => node.textContent).join("");
    const place = [source.textContent, origin.textContent.trim()];
    return {row, searched: [name, ...place], columns: [number.textContent, name + rest, ...place]};
}

function readRemark(row) {
    const remark = row.textContent.trim();
    return {row, searched: row.matches(".creator") ? [remark] : [], remark};
}

function readStack(table) {
    return [...table.rows].map(row => row.matches(".remark") ? readRemark(row) : readFrame(row));
}

function stackText(lines) {
    const frames = lines.filter(line => line.columns);
    const widthOf = column => frames.reduce((most, frame) => Math.max(most, frame.columns[column].length), 0);
    const widths = [0, 1, 2, 3].map(column => Math.min(widthOf(column), WIDEST_PADDING));
    const padded = columns => columns.map((text, column) => text.padEnd(widths[column])).join("  ").trimEnd();
    return lines.map(line => `  ${line.columns ? padded(line.columns) : "      " + line.remark}\n`).join("");
}

// Returns whether it worked. navigator.clipboard is missing from a page that is served over plain HTTP.
function copyText(text) {
    const focused = document.activeElement, field = document.body.appendChild(element("textarea", "offstage", text));
    field.select();
    const copied = document.execCommand("copy");
    field.remove();
    focused.focus({preventScroll: true});
    return copied;
}
