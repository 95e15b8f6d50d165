// Checks that the timeline of host.c is a Chrome trace with every promised kind of event.
"use strict";
const assert = require("node:assert/strict");
const { hostileName, readJson } = require("./read_json.js");

const trace = readJson(process.argv[2]);
const events = trace.traceEvents ?? trace;

for (const event of events) {
  const shown = JSON.stringify(event);
  assert.ok(typeof event.name === "string" && Number.isInteger(event.pid), shown);
  if (event.ph !== "M") assert.ok(event.ts >= 0, shown);
  if (event.ph === "X") assert.ok(event.dur >= 0 && Number.isInteger(event.tid), shown);
}

const spans = events.filter((event) => event.ph === "X");
const named = (pattern) => spans.filter((span) => pattern.test(span.name));
for (const kind of [/^Pause Young/, /^Pause Full/, /^Pause Remark/, /^Concurrent/, /GCLocker.*wait|wait.*GCLocker/i])
  assert.ok(named(kind).length > 0, `a span matches ${kind}`);

const end = (span) => span.ts + span.dur;
const threadsWithin = (pause) => {
  const phases = spans.filter((span) => span !== pause && span.ts >= pause.ts && end(span) <= end(pause));
  return new Set(phases.map((phase) => phase.tid)).size;
};
assert.ok(named(/^Pause/).some((pause) => threadsWithin(pause) >= 2), "phases are shown per worker");

const sizes = events.filter((event) => event.ph === "C" && /heap/i.test(event.name));
assert.ok(sizes.some((size) => Object.values(size.args).some((value) => value > 0)), "heap size is counted");

const threadNames = events.filter((event) => event.name === "thread_name").map((event) => event.args.name);
assert.ok(threadNames.includes(hostileName), `the host's thread is among ${JSON.stringify(threadNames)}`);
