const assert = require("node:assert");
const isNumber = require("is-number");

assert.equal(isNumber("5"), true);
console.log("numbers: ok");
