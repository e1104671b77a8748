// Fits a function's name into a box. The end tells it from its neighbours, so the start goes first.
/* exported briefNames, fitName */
"use strict";

const WORD_LETTER = /[\p{L}\d_]/u, LEAST_ROOM_FOR_BOTH_ENDS = 7;

// The start and end of each outermost list of template arguments. Neither operator<< nor Python's <module> is one.
function templateRanges(name) {
    const ranges = [];
    let depth = 0, start = 0;
    for (const {0: bracket, index} of name.matchAll(/operator[<>=-]+|->|[<>]/g)) {
        if (bracket === "<" && (depth || WORD_LETTER.test(name.charAt(index - 1))) && !depth++)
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

// `room` is in characters.
function fitName(name, brief, room) {
    const whole = [name, brief].find(each => each.length <= room);
    if (whole !== undefined || room < 3)
        return whole || "";
    const starts = [...brief.matchAll(/(::|[./]|\+(?=0x))(?=[^\d.]|0x)/g)].map(found => found.index + found[0].length);
    const start = starts.find(at => brief.length - at < room);
    if (start)
        return "…" + brief.slice(brief === withoutTemplates(name) ? start : 1 - room); // a telling word is worth a cut
    const own = brief.slice(starts.pop()), tail = room < LEAST_ROOM_FOR_BOTH_ENDS ? 0 : Math.floor(room / 2);
    return own.length <= room ? own : own.slice(0, room - tail - 1) + "…" + own.slice(own.length - tail);
}
