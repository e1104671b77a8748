// What the reader has chosen is kept after the "#" of the address, so that Back, a reload and a passed link show it.
/* exported PageState */
"use strict";

class PageState {
    // `show` makes the page agree with the state.
    constructor(show) {
        this.show = show;
        addEventListener("popstate", () => this.load());
    }

    load() {
        this.values = new URLSearchParams(location.hash.slice(1));
        this.show(this);
    }

    get(name) {
        return this.values.get(name) || "";
    }

    // A step that Back undoes.
    push(changes) {
        const before = this.values.toString();
        this.apply(changes);
        if (this.values.toString() !== before)
            history.pushState(null, "", "#" + this.values);
        this.show(this);
    }

    // A step too small for that, such as a typed letter.
    replace(changes) {
        this.apply(changes);
        this.show(this);
        history.replaceState(null, "", "#" + this.values);
    }

    apply(changes) {
        const entries = Object.entries({...Object.fromEntries(this.values), ...changes});
        this.values = new URLSearchParams(entries.filter(([, value]) => value));
    }
}
