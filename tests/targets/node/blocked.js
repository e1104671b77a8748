// A Node.js program whose event loop is blocked: blocked.js SCENE.
// Before it says "ready", it writes V8's own stack trace to truth.json, as [function, line] for each frame of this file.
'use strict';
const { execFileSync } = require('child_process');
const fs = require('fs');
const { Worker } = require('worker_threads');

const cell = new Int32Array(new SharedArrayBuffer(4));
const FOR_GOOD = 120000;

function ready() {
    fs.writeSync(1, `ready ${process.versions.node}\n`);
}

function announce(result) {
    const holder = {};
    Error.stackTraceLimit = Infinity;
    Error.prepareStackTrace = (_, sites) => sites.filter((site) => site.getFileName() === __filename);
    Error.captureStackTrace(holder, announce);
    fs.writeFileSync('truth.json', JSON.stringify(holder.stack.map((at) => [at.getFunctionName(), at.getLineNumber()])));
    ready();
    return result;
}

function block(really) {
    if (!really) return 0;
    return Atomics.wait(cell, 0, 0, announce(FOR_GOOD));
}

class Ledger {
    constructor(depth) {
        this.total = this.größe(depth);
    }

    größe(depth) {
        if (depth) return this.größe(depth - 1) + 1;
        return [true].map(function 各(really) {
            return block(really);
        });
    }
}

function inner(next) {
    return next() + 1;
}

function middle(next) {
    return inner(next) + 1;
}

function outer(next) {
    return middle(next) + 1;
}

// Needs --allow-natives-syntax. The callees differ, so that none of them is inlined.
function compiled(request, last) {
    const natives = (code) => new Function('outer', 'middle', 'inner', code)(outer, middle, inner);
    const warm = () => [() => 1, () => 2, () => 3].forEach((next) => outer(next));
    natives('for (const f of arguments) %PrepareFunctionForOptimization(f)');
    for (let i = 0; i < 20; i++) warm();
    natives(request);
    warm();
    outer(() => last(natives));
}

function churn(seed) {
    for (let i = 0; i < 100000; i++) seed = (seed * 31 + i) & 0xffffff;
    return seed;
}

function spin() {
    const until = Date.now() + FOR_GOOD;
    for (let round = 0, seed = 0; Date.now() < until; round++) {
        seed = churn(seed);
        if (round === 200) ready();
    }
}

const scenes = {
    asleep: () => new Ledger(2),
    child: () => execFileSync('sleep', [announce('120')]),
    worker: () => new Worker(__filename, { argv: ['asleep'] }),
    baseline: () => compiled('for (const f of arguments) %CompileBaseline(f)', () => block(true)),
    optimised: () => compiled('%OptimizeFunctionOnNextCall(outer)', () => block(true)),
    maglev: () => compiled('%OptimizeMaglevOnNextCall(outer)', () => block(true)),
    deoptimised: () =>
        compiled('%OptimizeFunctionOnNextCall(outer)', (natives) => {
            natives('%DeoptimizeFunction(outer)');
            block(true);
        }),
    evaluated() {
        const source = '// \u20ac\r\n\r\u2028(function generated(next) {\n    next(true);\n})';
        require('vm').runInThisContext(source, { filename: __filename, lineOffset: 1000 })(block);
    },
    regexp() {
        const pattern = /^(a+)+$/;
        for (let i = 0; i < 5; i++) pattern.test('aaa!');
        ready();
        pattern.test(`${'a'.repeat(60)}!`);
    },
    spin,
};

setImmediate(scenes[process.argv[2]]);
