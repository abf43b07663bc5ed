const assert = require("node:assert");
const isNumber = require("is-number");

assert.equal(isNumber("five"), false);
console.log("words: ok");
