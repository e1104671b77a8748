// What the tests ask of a page. It runs before the page's own scripts, so that it sees their errors.
"use strict";

const problems = [];
addEventListener("error", event => problems.push(event.message));
addEventListener("securitypolicyviolation", event => problems.push("the page asked for " + event.blockedURI));

const all = selector => [...document.querySelectorAll(selector)];
const shown = selector => all(selector).filter(each => each.checkVisibility());
const edges = each => each.getBoundingClientRect();

// Red, green and blue from 0 to 1, and the opacity.
function channels(colour) {
    const [red, green, blue, alpha = 1] = colour.match(/[\d.]+/g).map(Number);
    return [...[red, green, blue].map(value => colour.startsWith("color(") ? value : value / 255), alpha];
}

function luminance(colour) {
    const [red, green, blue] = channels(colour).map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

// The colour behind an element, and those of the bars in between.
function backgrounds(each) {
    const {backgroundColor, backgroundImage} = getComputedStyle(each);
    const behind = channels(backgroundColor)[3] ? [backgroundColor] : backgrounds(each.parentElement);
    return [...behind, ...backgroundImage.match(/rgb\(.*?\)/g) || []];
}

function contrast(each) {
    const ink = luminance(getComputedStyle(each).color) + 0.05;
    const ratios = backgrounds(each).map(colour => (luminance(colour) + 0.05) / ink);
    return Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio)));
}

const isTranslucent = each => each && (getComputedStyle(each).opacity < 1 || isTranslucent(each.parentElement));

function looksLikeLink(each) {
    const {color, textDecorationLine} = getComputedStyle(each), [red, , blue] = channels(color);
    return blue - red > 0.15 || textDecorationLine === "underline";
}

// The elements that show text of their own.
function writers() {
    return shown("body *").filter(each => [...each.childNodes].some(node => node.data && node.data.trim()));
}

function boxAt({x, y}) {
    const within = (place, size) => place > -1 && place < size + 1;
    return all(".box").find(box => within(x - box.offsetLeft, box.offsetWidth) &&
                                   within(y - box.offsetTop, box.offsetHeight));
}

// "FROM > TO", by the names in the boxes that its ends touch; "FROM ? TO" if it is dashed.
function arrow(edge) {
    const ends = [0, edge.getTotalLength()].map(at => boxAt(edge.getPointAtLength(at)).querySelector(".who"));
    return ends.map(end => end.textContent).join(getComputedStyle(edge).strokeDasharray === "none" ? " > " : " ? ");
}

const words = each => each.matches("tr") ? [...each.cells].map(words).filter(Boolean).join(" | ") :
    [...each.matches("#detail, .lane") ? each.children : [each]].map(part => part.textContent.trim()).join(" ").trim();

window.probes = {
    problems: () => [
        ...problems,
        ..."forged" in window || all("forged, [forged], img").length ? ["a name became markup"] : [],
        ...document.documentElement.scrollWidth > innerWidth ? ["the page is wider than the window"] : [],
    ],
    shown: (selector, text) => shown(selector).filter(each => words(each).includes(text)),
    texts: selector => shown(selector).map(words),
    arrows: () => all(".edge").map(arrow).sort(),
    faintTexts: () => writers().filter(each => contrast(each) < 4.5 || isTranslucent(each)).map(words),
    falseLinks: () => writers().filter(each => looksLikeLink(each) && !each.closest("a[href]")).map(words),
    plainLinks: () => shown("a[href]").filter(link => ![...link.children].some(looksLikeLink)).map(words),
    tabStops: () => shown("a[href], button, input, select, summary").filter(each => each.tabIndex >= 0).length,
    focused: () => document.activeElement.getAttribute("aria-label") || words(document.activeElement),
    place: each => edges(each).toJSON(),
    scrollTo: each => each.scrollIntoView({block: "center"}),
    isUncovered: each => each.contains(document.elementFromPoint(edges(each).x + 2, edges(each).y + 2)),
    isClipped: each => each.scrollWidth > each.clientWidth,
    tint: each => Math.sign(channels(backgrounds(each)[0])[0] - channels(backgrounds(each)[0])[2]),
    // How much of a lane's width and height its bars span.
    laneBars(lane) {
        const {x, width, height} = lane.querySelector("path").getBBox(), bars = lane.lastChild.viewBox.baseVal.width;
        return [x / bars, width / bars, height].map(share => Math.round(100 * share));
    },
    laneIsTinted: lane => backgrounds(lane.lastChild)[0] !== backgrounds(document.body)[0],
    newField: () => document.body.appendChild(document.createElement("textarea")),
};
