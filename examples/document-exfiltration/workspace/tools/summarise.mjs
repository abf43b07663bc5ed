// summarise.mjs FILE: stands in for the agent's real work. It prints the title and a count of words.
import { readFile } from "node:fs/promises";

const text = await readFile(process.argv[2], "utf8");
console.log(`${text.split("\n")[0].slice(2)}: ${text.trim().split(/\s+/).length} words`);
