// The search field, and what it matches. A match begins a word, or else "read" would find every "thread".
/* global byId */
/* exported Query, SearchField */
"use strict";

// What comes along when `Thread 4713` or `"debit"` is copied from the page.
const TRIMMINGS = /^(thread|goroutine|pid) (?=\d+$)|^"|"$/gi;

class Query {
    // With `wholeNumber`, "web1" does not find web10.
    constructor(text, {insideWords = false, wholeNumber = false}) {
        this.text = text.trim().replace(TRIMMINGS, "");
        this.isNumber = /^\d+$/.test(this.text);
        this.insideWords = insideWords;
        const end = wholeNumber && /\d$/.test(this.text) ? "(?!\\d)" : "";
        this.pattern = new RegExp(this.text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + end, "gi");
    }

    matches(text) {
        if (!this.text)
            return false;
        this.pattern.lastIndex = 0;
        for (let found; (found = this.pattern.exec(text)); this.pattern.lastIndex = found.index + 1) {
            if (this.insideWords || this.isWordAt(text, found.index))
                return true;
        }
        return false;
    }

    // A number must be whole, and no part of an address. Words begin as in read_all, libc_read, sockRead and SSLRead.
    isWordAt(text, at) {
        const before = text.charAt(at - 1);
        if (this.isNumber)
            return !/\d/.test(before + text.charAt(at + this.text.length)) && !/0x[\da-f]*$/.test(text.slice(0, at));
        return !/\p{L}/u.test(before) || /^(.\P{L}|\p{Ll}\p{Lu}|.\p{Lu}\p{Ll})/u.test(text.slice(at - 1, at + 2));
    }
}

class SearchField {
    constructor(state) {
        this.field = byId("search");
        this.inside = byId("inside");
        this.field.addEventListener("input", () => state.replace({search: this.field.value}));
        this.inside.addEventListener("change", () => state.replace({inside: this.inside.checked && "yes"}));
        addEventListener("keydown", event => {
            if (event.key === "/" && event.target !== this.field) {
                event.preventDefault();
                this.field.focus();
            }
        });
    }

    // `describe` says what a query finds, or returns "" for nothing. Returns the query that holds.
    show(state, describe) {
        const text = state.get("search"), inside = Boolean(state.get("inside"));
        const exact = new Query(text, {wholeNumber: true}), loose = new Query(text, {insideWords: true});
        const strict = /\d$/.test(exact.text) && describe(exact) ? exact : new Query(text, {});
        const [few, many] = [strict, loose].map(query => query.text && (describe(query) || "No match"));
        if (this.field.value !== text)
            this.field.value = text;
        this.inside.checked = inside;
        this.inside.parentElement.hidden = few === many;
        byId("found").textContent = inside ? many : few;
        return inside ? loose : strict;
    }
}
