"use strict";

const path = require("node:path");
/** @type {{name: string, os?: string[], cpu?: string[]}} */
const manifest = require("./package.json");

const LIBRARY = path.join(__dirname, "windrow");

/** @type {typeof import("./index.js").loadablePath} */
function loadablePath() {
  return `${LIBRARY}.so`;
}

/** @type {typeof import("./index.js").load} */
function load(database) {
  checkPlatform();
  // SQLite tries the name as given and then with ".so", and reports only why the second try failed.
  database.loadExtension(LIBRARY);
}

/** npm checks this too, but not when node_modules is copied to another machine. */
function checkPlatform() {
  const builtFor = `${manifest.os} ${manifest.cpu}`;
  const here = `${process.platform} ${process.arch}`;
  if (builtFor !== here) {
    throw new Error(
      `This Windrow package is built for ${builtFor}, and this Node.js runs on ${here}. ` +
        "Install a package that was built for this kind of machine.",
    );
  }
}

module.exports = { load, loadablePath };
