// A group of threads or tasks with one stack. Its buttons and its list are made when it is open.
/* global button, copyText, counted, element, isWanted, memberList, readStack, stackText */
/* exported Group */
"use strict";

const COPIED_MS = 2000;

class Group {
    constructor(details) {
        this.details = details;
        this.noun = details.dataset.noun;
        this.table = details.querySelector(".stack");
        this.lines = readStack(this.table);
        this.members = JSON.parse(details.querySelector(".data").textContent);
        this.extras = details.appendChild(element("div", "extras"));
        this.openBeforeSearch = null;
        details.addEventListener("toggle", () => this.fill());
    }

    // A number is an ID or a port, not a line.
    linesWith(query) {
        return query.isNumber ? [] : this.lines.filter(line => line.searched.some(text => query.matches(text)));
    }

    membersWith(query) {
        return this.linesWith(query).length ? this.members : this.members.filter(member => isWanted(member, query));
    }

    // Returns whether it is still shown.
    narrow(query) {
        const values = this.lines.filter(({row, remark}) => row.matches(".args") && query.matches(remark));
        const rows = new Set([...this.linesWith(query), ...values].map(line => line.row));
        this.lines.forEach(({row}) => row.classList.toggle("match", rows.has(row)));
        this.query = query;
        this.listed = query.text ? this.membersWith(query) : this.members;
        this.details.hidden = !this.listed.length;
        this.extras.replaceChildren();
        return !this.details.hidden;
    }

    // With null, as it was before the search.
    openForSearch(open) {
        const before = this.openBeforeSearch === null ? this.details.open : this.openBeforeSearch;
        this.openBeforeSearch = open === null ? null : before;
        this.details.open = open === null ? before : open;
        this.fill();
    }

    fill() {
        if (!this.details.open || this.details.hidden || this.extras.firstChild)
            return;
        this.extras.append(element("div", "actions", this.copyButton(), ...this.foldButtons()));
        if (this.members.length > 1)
            this.extras.append(memberList(this.listed, this.query));
    }

    // None if nothing is folded.
    foldButtons() {
        const frames = counted(this.table.querySelectorAll(".minor:not(.remark)").length, "folded frame");
        const label = () => `${this.table.matches(".whole") ? "Hide" : "Show"} ${frames}`;
        const fold = button("fold", label(), () => {
            this.table.classList.toggle("whole");
            fold.textContent = label();
        });
        return this.table.querySelector(".minor") ? [fold] : [];
    }

    copyButton() {
        const copy = button("copy", "Copy stack", () => {
            copy.textContent = copyText(this.text()) ? "Copied" : "Could not copy";
            setTimeout(() => copy.replaceChildren("Copy stack"), COPIED_MS);
        });
        return copy;
    }

    // A pasted stack must say whose it is, and when and where it was taken.
    text() {
        const head = [...document.querySelectorAll("h1, .stamp"),
                      ...this.details.querySelectorAll(".spread, .heading")];
        return head.map(line => line.textContent.trim() + "\n").join("") + stackText(this.lines);
    }
}
