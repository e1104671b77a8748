// What the scripts in pages.bats use. It is put at the top of a page, so that it sees errors in the page's own scripts.
const problems = [];
addEventListener("error", event => problems.push(event.message));
addEventListener("securitypolicyviolation", event => problems.push("the page asked for " + event.blockedURI));

const one = selector => document.querySelector(selector);
const all = selector => [...document.querySelectorAll(selector)];
const text = selector => one(selector).textContent;
const box = name => all("#flame button").find(button => button.textContent === name);
const percentWide = name => Math.round(100 * box(name).offsetWidth / one("#flame").offsetWidth);
const hover = target => target.dispatchEvent(new Event("mouseover", {bubbles: true}));
const press = key => document.dispatchEvent(new KeyboardEvent("keydown", {key}));

function enter(selector, value) {
    one(selector).value = value;
    for (const type of ["input", "change"])
        one(selector).dispatchEvent(new Event(type));
}

function same(got, wanted) {
    if (JSON.stringify(got) !== JSON.stringify(wanted))
        problems.push(`got ${JSON.stringify(got)}, wanted ${JSON.stringify(wanted)}`);
}

// Each arrow of the wait-for graph as "FROM > TO", by the first lines of the boxes that its ends touch.
function arrows() {
    const touched = ({x, y}) => all(".box").find(each => {
        const [left, top] = [x - each.offsetLeft, y - each.offsetTop];
        return left > -1 && left < each.offsetWidth + 1 && top > -1 && top < each.offsetHeight + 1;
    }).firstElementChild.textContent;
    return all(".edge").map(edge => [0, edge.getTotalLength()].map(at => touched(edge.getPointAtLength(at))).join(" > "))
                       .sort();
}

function whenLoaded(checks) {
    addEventListener("load", () => {
        try {
            checks();
            same([typeof forged, all("forged, [forged], img").length], ["undefined", 0]);
        } catch (error) {
            problems.push(error.stack);
        }
        document.documentElement.textContent = problems.join("\n") || "all is well";
    });
}
