"use strict";
const fs = require("node:fs");

// The name that host.c gives a layout and a thread, with its invalid byte replaced.
exports.hostileName = '"quoted" back\\slash\nline\ttab\x01 \u00e9 \ufffd';

// Throws unless the file is valid UTF-8 and valid JSON.
exports.readJson = (path) =>
  JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(fs.readFileSync(path)));
