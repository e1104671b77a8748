// Fits a function's name into a box. The end tells it from its neighbours, so the start goes first.
/* exported briefNames, fitName, shortenCells */
"use strict";

const WORD_LETTER = /[\p{L}\d_]/u, LEAST_ROOM_FOR_BOTH_ENDS = 7, LONGEST_IN_CELL = 100;
const TAKES_ARGUMENTS = /([\p{L}\d_]|operator[^\w ]+ ?)$/u, LONGEST_OPERATOR = "operator<=> ".length;

// The start and end of each outermost list of template arguments. Neither operator<< nor Python's <module> is one.
function templateRanges(name) {
    const ranges = [];
    let depth = 0, start = 0;
    const opensList = at => TAKES_ARGUMENTS.test(name.slice(Math.max(at - LONGEST_OPERATOR, 0), at));
    for (const {0: bracket, index} of name.matchAll(/operator(<=>|<<=?|>>=?|[<>]=?|->)|->|[<>]/g)) {
        if (bracket === "<" && (depth || opensList(index)) && !depth++)
            start = index + 1;
        else if (bracket === ">" && depth && !--depth)
            ranges.push([start, index]);
    }
    return ranges;
}

function wordAt(name, at) {
    let start = at, end = at;
    while (WORD_LETTER.test(name.charAt(start - 1)))
        start--;
    while (WORD_LETTER.test(name.charAt(end)))
        end++;
    return name.slice(start, end);
}

// "Cache<…>::get". Of the arguments, only a word at `telling` stays: "Cache<…Order…>::get".
function withoutTemplates(name, telling = -1) {
    let brief = "", done = 0;
    for (const [start, end] of templateRanges(name)) {
        const word = start <= telling && telling <= end ? wordAt(name, telling) : "";
        const inner = word === name.slice(start, end) ? word : word && `…${word}…`;
        brief += name.slice(done, start) + (inner || "…");
        done = end;
    }
    return brief + name.slice(done);
}

function commonLength(a, b = "") {
    let length = 0;
    while (length < a.length && a[length] === b[length])
        length++;
    return length;
}

// A map from each name to one without template arguments, but for a word that tells it from its closest twin.
function briefNames(names) {
    const twins = new Map(), briefs = new Map();
    for (const name of [...new Set(names)].sort()) {
        const bare = withoutTemplates(name);
        (twins.get(bare) || twins.set(bare, []).get(bare)).push(name);
    }
    for (const [bare, alike] of twins) {
        const telling = i => Math.max(commonLength(alike[i], alike[i - 1]), commonLength(alike[i], alike[i + 1]));
        alike.forEach((name, i) => briefs.set(name, alike.length > 1 ? withoutTemplates(name, telling(i)) : bare));
    }
    return briefs;
}

// A name from the standard library can fill a screen. The whole of it becomes the cell's tooltip.
function shortenCells(cells, briefs) {
    for (const cell of cells) {
        const name = cell.textContent;
        if (name.length > LONGEST_IN_CELL && briefs.has(name))
            Object.assign(cell, {textContent: briefs.get(name), title: name});
    }
}

// The last `room` characters of a brief name, if they hold a telling word: "…Order…>::get".
function tellingEnd(brief, room) {
    const word = [...brief.matchAll(/<…?([\p{L}\d_]+)…?>/gu)].pop(), start = word && brief.indexOf(word[1], word.index);
    return word && brief.length - start < room ? "…" + brief.slice(start) : "";
}

// `room` is in characters.
function fitName(name, brief, room) {
    const whole = [name, brief].find(each => each.length <= room);
    if (whole !== undefined || room < 3)
        return whole || "";
    const starts = [...brief.matchAll(/(::|[./]|\+(?=0x))(?=[^\d.]|0x)/g)].map(found => found.index + found[0].length);
    const start = starts.find(at => brief.length - at < room);
    const telling = tellingEnd(brief, room);
    if (start)
        return telling.length > brief.length - start ? telling : "…" + brief.slice(start);
    const own = brief.slice(starts.pop()), tail = room < LEAST_ROOM_FOR_BOTH_ENDS ? 0 : Math.floor(room / 2);
    return own.length <= room ? own : own.slice(0, room - tail - 1) + "…" + own.slice(own.length - tail);
}
